import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { parse as parseJsonc } from "jsonc-parser";
import { parse as parseToml } from "smol-toml";
import { describe, expect, test } from "vitest";
import { clientsPath, generateClientsPage } from "../scripts/write-reference.ts";
import { COMMAND, run, startProcess } from "./support/command.ts";
import { listening } from "./support/http.ts";
import { freePort, project, source } from "./support/project.ts";

const POSIX = process.platform !== "win32";
const CODEX = "../home/.codex/config.toml";
const ZED = ".zed/settings.json";

/** A project whose user has an empty home folder. */
function withHome(files = {}) {
  const where = project(source(), files);
  const home = where.path("../home");
  const elsewhere = { APPDATA: "", LOCALAPPDATA: "", XDG_CONFIG_HOME: "", CODEX_HOME: "", COPILOT_HOME: "" };
  Object.assign(where.env, { HOME: home, USERPROFILE: home, ...elsewhere });
  return where;
}

const write = (client, where, ...flags) => run(["init", "--yes", "--client", client, "--write", ...flags], where);
const wordsOf = ({ command, args = [] }) => [command, args].flat();
const fromJson = (key) => (text) => JSON.parse(text)[key];

function fromShell(text) {
  const lines = execFileSync("sh", ["-c", `printf '%s\\n' ${text}`], { encoding: "utf8" });
  const words = lines.trimEnd().split("\n");
  expect(words.toSpliced(3, 1).slice(0, 4)).toEqual(["claude", "mcp", "add", "--"]);
  return { [words[3]]: { command: words.slice(5) } };
}

describe.each([
  ["claude-code", ".mcp.json", fromShell, 25, {}],
  ["claude-desktop", "claude_desktop_config.json", fromJson("mcpServers"), 55, { env: { PATH: process.env.PATH } }],
  ["cline", "home/.cline/data/settings/cline_mcp_settings.json", fromJson("mcpServers"), 115, { timeout: 120 }],
  [
    "codex",
    "home/.codex/config.toml",
    (text) => parseToml(text).mcp_servers,
    115,
    { required: true, startup_timeout_sec: 120 },
  ],
  ["copilot", "home/.copilot/mcp-config.json", fromJson("mcpServers"), 115, { timeout: 120_000 }],
  ["cursor", "project/.cursor/mcp.json", fromJson("mcpServers"), 55, {}],
  ["gemini", "project/.gemini/settings.json", fromJson("mcpServers"), 595, {}],
  ["opencode", "project/opencode.json", fromJson("mcp"), 55, { type: "local", timeout: 120_000 }],
  ["qwen", "project/.qwen/settings.json", fromJson("mcpServers"), 55, { discoveryTimeoutMs: 120_000 }],
  ["vscode", "project/.vscode/mcp.json", fromJson("servers"), 115, { type: "stdio" }],
  ["windsurf", "home/.codeium/windsurf/mcp_config.json", fromJson("mcpServers"), 55, {}],
  ["zed", "project/.zed/settings.json", fromJson("context_servers"), 55, {}],
])("--client %s", (client, place, read, seconds, settings) => {
  test("prints an entry that keeps an awkward path whole and fits the client's limit", async () => {
    const dir = `it's a "café" $HOME`;
    const where = withHome({ [`${dir}/server.mjs`]: "" });
    const { stdout } = await run(["init", dir, "--yes", "--client", client], where);
    const entry = read(stdout)["it-s-a-cafe-HOME"];
    expect(wordsOf(entry).slice(-4)).toEqual(["dev", where.path(dir), "--handshake-timeout", `${seconds}000`]);
    expect(existsSync(wordsOf(entry)[0])).toBe(true);
    expect(entry).toMatchObject(settings);
  });

  test("writes a file from which the server starts", async () => {
    const where = withHome();
    const file = /^Wrote the server "project" to (.*)$/m.exec((await write(client, where)).stderr)[1];
    expect(file.replaceAll("\\", "/")).toContain(place);
    const { json } = await run(["inspect", "list-tools", "--config", file], where);
    expect(json.tools.map(({ name }) => name)).toContain("restart_server");
  });
});

test.each([
  [[], "weather-mcp"],
  [["--name", "mine"], "mine"],
])("with %j the entry is named %s, whether or not the config file exists", async (flags, name) => {
  const where = withHome({ "package.json": '{ "name": "@acme/weather.mcp", "main": "server.mjs" }' });
  for (const _ of ["new", "existing"]) {
    const { json } = await run(["init", "--yes", "--client", "cursor", ...flags], where);
    expect(Object.keys(json.mcpServers)).toEqual([name]);
  }
});

test("a project that has its config file gets the entry, and keeps the file", async () => {
  const where = project(null, { "reloaderoo.toml": "# mine" });
  const { code, stdout } = await run(["init", "--client", "codex"], where);
  expect([code, where.read("reloaderoo.toml")]).toEqual([0, "# mine"]);
  expect(parseToml(stdout).mcp_servers.project.args).toContain(where.dir);
});

test.each([
  ["claude-desktop", "../local/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude/claude_desktop_config.json"],
  ["claude-desktop", "../roaming/Claude/claude_desktop_config.json"],
  ["codex", "../codex/config.toml"],
  ["opencode", "opencode.jsonc"],
])("names the file that this installation of %s reads", async (client, file) => {
  const where = withHome({
    [file]: "",
    "../roaming/Claude/claude_desktop_config.json": "",
    "../local/Packages/Claude_other/LocalCache/Roaming/Claude/logs": "",
  });
  const env = {
    LOCALAPPDATA: where.path("../local"),
    APPDATA: where.path("../roaming"),
    CODEX_HOME: where.path("../codex"),
  };
  expect((await run(["init", "--yes", "--client", client], where, { env })).stderr).toContain(where.path(file));
  await run(["init", "--client", client, "--write"], where, { env });
  expect(where.read(file)).toContain("--handshake-timeout");
});

describe("--write", () => {
  const SETTINGS = `// Mine
{
\t"theme": "One", // dark
\t"context_servers": {
\t\t"other": {"command": "x",   "args": []} // keep me here
\t\t// "old": {}
\t}
}
`;
  const CONFIG = `# Mine
notes = """
[mcp_servers.project]
"""

[mcp_servers.other] # keep me here
command = 'x'`;

  /** Whether `after` has every character of `before`, in order. */
  const onlyAdds = (before, after) =>
    [...after].reduce((at, character) => at + Number(before[at] === character), 0) === before.length;

  test.each([
    ["comments and tabs", "zed", ZED, SETTINGS],
    ["a BOM and CRLF", "zed", ZED, `\uFEFF${SETTINGS.replaceAll("\n", "\r\n")}`],
    ["trailing commas", "zed", ZED, '{ "context_servers": { "other": {} /* a */ , }, }'],
    ["one line", "zed", ZED, '{"big":12345678901234567890}'],
    ["a repeated key", "zed", ZED, '{ "context_servers": {}, "context_servers": {} }'],
    ["only a comment", "zed", ZED, "// Mine"],
    ["nothing", "zed", ZED, ""],
    ["TOML with a table's header in a string", "codex", CODEX, CONFIG],
    ["TOML with a BOM and CRLF", "codex", CODEX, `\uFEFF${CONFIG.replaceAll("\n", "\r\n")}`],
  ])("only adds, and only once, to a file of %s", async (_, client, file, before) => {
    const where = withHome({ [file]: before });
    const { code, stderr } = await write(client, where);
    expect(code, stderr).toBe(0);
    const after = where.read(file);
    expect(onlyAdds(before, after), after).toBe(true);
    expect(after).not.toMatch(before.includes("\r") ? /[^\r]\n/ : /\r/);
    const text = after.replace("\uFEFF", "");
    const servers = client === "zed" ? parseJsonc(text).context_servers : parseToml(text).mcp_servers;
    expect(servers.project.args).toContain(where.dir);

    const { mtimeMs } = statSync(where.path(file));
    expect((await write(client, where)).stderr).toContain("already");
    expect([where.read(file), statSync(where.path(file)).mtimeMs]).toEqual([after, mtimeMs]);
  });

  test("leaves a comment on its line, and indents as the file does", async () => {
    const where = withHome({ [ZED]: SETTINGS });
    await write("zed", where);
    expect(where.read(ZED)).toContain('[]}, // keep me here\n\t\t// "old": {}\n\t\t"project": {\n\t\t\t"command": ');
  });

  test("updates its earlier entry, and keeps what the user added to it", async () => {
    const where = withHome();
    const args = ["/old/main.js", "dev", where.dir, "--handshake-timeout", "1000", "--warm"];
    const rest = '\n# Next\n[mcp_servers.project.env]\nKEY = "a"\n';
    where.write(
      CODEX,
      `[mcp_servers."project"]\ncommand = "/old#node"  # why\nargs = ${JSON.stringify(args, null, 2)}\n${rest}`,
    );
    await write("codex", where);
    const entry = parseToml(where.read(CODEX)).mcp_servers.project;
    expect(entry.args.slice(-5)).toEqual(["dev", where.dir, "--handshake-timeout", "115000", "--warm"]);
    expect(where.read(CODEX)).toContain(`command = ${JSON.stringify(COMMAND[0])}  # why\n`);
    expect(where.read(CODEX)).toContain(`startup_timeout_sec = 120\n${rest}`);
  });

  test.each([
    ["broken JSON", "zed", ZED, '{\n"a": }', /settings\.json, line 2/],
    ["broken TOML", "codex", CODEX, "\n[a", /config\.toml, line 2/],
    ["a list", "zed", ZED, "[]", /top level must be an object/],
    ["a list of servers", "zed", ZED, '{ "context_servers": [1] }', /context_servers must be an object/],
    ["an inline table", "codex", CODEX, "mcp_servers = { a = {} }", /Cannot add to mcp_servers/],
    ["another server of that name", "zed", ZED, '{ "context_servers": { "project": { "command": "x" } } }', /--name/],
  ])("refuses %s and writes nothing", async (_, client, file, text, message) => {
    const where = withHome({ [file]: text });
    const { code, stderr } = await write(client, where);
    expect([code, where.read(file), existsSync(where.path("reloaderoo.toml"))]).toEqual([1, text, false]);
    expect(stderr).toMatch(message);
  });

  test("needs a client", async () => {
    expect((await run(["init", "--yes", "--write"], withHome())).stderr).toContain("--write needs --client");
  });

  test.runIf(POSIX).each([true, false])("writes through a link, whose file exists: %s", async (exists) => {
    const where = withHome(exists ? { "../dotfiles/mcp.json": "{}" } : {});
    if (exists) chmodSync(where.path("../dotfiles/mcp.json"), 0o660);
    symlinkSync("../dotfiles/mcp.json", where.path(".mcp.json"));
    await write("claude-code", where);
    expect(lstatSync(where.path(".mcp.json")).isSymbolicLink()).toBe(true);
    expect(JSON.parse(where.read("../dotfiles/mcp.json")).mcpServers.project.args).toContain("dev");
    if (exists) expect(statSync(where.path(".mcp.json")).mode & 0o777).toBe(0o660);
  });
});

test.runIf(POSIX).each([
  ["no config file", {}, []],
  ["the old config file", { "reloaderoo.toml": "# mine" }, ["--force"]],
  ["the client's file", { "reloaderoo.toml": "", ".mcp.json": "{}" }, ["--client", "claude-code", "--write"]],
])("with no room to write, init gives the cause and leaves %s", async (_, files, flags) => {
  const where = withHome(files);
  const init = startProcess(
    ["sh", "-c", 'ulimit -f 0 && exec "$@"', "sh", ...COMMAND, "init", "--yes", ...flags],
    where,
  );
  await init.closed;
  expect([await init.exited, init.stderr]).toEqual([1, expect.stringMatching(/Cannot write .*EFBIG/)]);
  const left = readdirSync(where.dir).filter((name) => name !== "server.mjs");
  expect(Object.fromEntries(left.map((name) => [name, where.read(name)]))).toEqual(files);
});

test("the manual's table of clients is current", () => {
  const words = (text) => text.replace(/[\s|-]+/g, " ");
  expect(generateClientsPage()).toContain("| Zed | `zed` |");
  expect(words(readFileSync(clientsPath, "utf8"))).toBe(words(generateClientsPage()));
});

describe("with --listen", () => {
  const url = "http://127.0.0.1:3000/mcp";
  const VARIABLE = "RELOADEROO_LISTEN_TOKEN";
  const bearer = (reference) => ({ headers: { Authorization: `Bearer ${reference}` } });
  const [braces, prefixed] = [bearer(`\${${VARIABLE}}`), bearer(`\${env:${VARIABLE}}`)];
  const entryIn = (file) => {
    const content = (file.endsWith(".toml") ? parseToml : parseJsonc)(readFileSync(file, "utf8"));
    return structuredClone(Object.values(content)[0].project);
  };

  test.each([
    ["claude-code", { type: "http", url }, braces],
    ["codex", { url, startup_timeout_sec: 120 }, { bearer_token_env_var: VARIABLE }],
    ["copilot", { type: "http", url, timeout: 120_000 }, braces],
    ["cursor", { url }, prefixed],
    ["gemini", { type: "http", url }, braces],
    ["opencode", { type: "remote", url, timeout: 120_000 }, bearer(`{env:${VARIABLE}}`)],
    ["qwen", { httpUrl: url, discoveryTimeoutMs: 120_000 }, braces],
    ["vscode", { type: "http", url }, prefixed],
    ["windsurf", { serverUrl: url }, prefixed],
  ])("%s gets the URL, and beyond loopback the token's variable", async (client, entry, token) => {
    const where = withHome();
    const { stderr } = await write(client, where, "--listen", "3000");
    const file = /^Wrote the server "project" to (.*)$/m.exec(stderr)[1];
    expect(stderr).toMatch(/Run `reloaderoo dev .*` in a terminal/);
    expect(entryIn(file)).toEqual(entry);
    expect((await write(client, where, "--listen", "0.0.0.0:3000")).stderr).toContain(`Set ${VARIABLE}`);
    expect(entryIn(file)).toEqual({ ...entry, ...token });
  });

  test("the written entry reaches dev, and holds no token", async () => {
    const where = withHome();
    where.env[VARIABLE] = "a-token-for-this-test";
    await write("cursor", where, "--listen", String(await freePort()));
    expect(where.read(".cursor/mcp.json")).not.toContain(where.env[VARIABLE]);
    await listening(where, ["dev"]);
    const { json } = await run(["inspect", "list-tools", "--config", ".cursor/mcp.json"], where);
    expect(json.tools.map(({ name }) => name)).toContain("restart_server");
  });

  test.each([
    ["# mine\n[proxy]\nquiet = true\n", "# mine\n[proxy]\nquiet = true\nlisten = 3000\n"],
    ['[proxy]\r\nlisten = "localhost:1" # mine\r\n', "[proxy]\r\nlisten = 3000 # mine\r\n"],
  ])("only that key changes in %j, and later entries follow it", async (before, after) => {
    const where = withHome({ "reloaderoo.toml": before });
    expect((await run(["init", "--listen", "3000"], where)).json.mcpServers.project).toEqual({ type: "http", url });
    expect((await run(["init", "--client", "zed"], where)).json.context_servers.project).toEqual({ url });
    const { stdout } = await run(["init", "--client", "claude-code"], where);
    expect([stdout, where.read("reloaderoo.toml")]).toEqual([
      `claude mcp add project ${url} --transport http\n`,
      after,
    ]);
  });

  test.each([
    ["claude-desktop", "3000", "Claude Desktop takes no URL"],
    ["cline", "0.0.0.0:3000", "Cline CLI cannot take a token from a variable"],
    ["zed", "0.0.0.0:3000", "Zed cannot take a token from a variable"],
    ["cursor", "0", "needs a fixed port"],
    ["cursor", "70000", "65535"],
  ])("%s at %s is refused, and nothing is written", async (client, listen, message) => {
    const where = withHome();
    const { code, stderr } = await run(["init", "--yes", "--client", client, "--listen", listen], where);
    expect([code, existsSync(where.path("reloaderoo.toml"))]).toEqual([1, false]);
    expect(stderr).toContain(message);
  });

  test("an entry that runs a command is not mixed with a URL", async () => {
    const where = withHome();
    await write("cursor", where);
    const files = () => [".cursor/mcp.json", "reloaderoo.toml"].map(where.read);
    const before = files();
    expect((await write("cursor", where, "--listen", "3000")).stderr).toContain(`which is not at ${url}`);
    expect(files()).toEqual(before);
  });
});
