import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { parse } from "smol-toml";
import { describe, expect, test } from "vitest";
import { run } from "./support/command.ts";
import { dev, initAndDev, stateful } from "./support/dev.ts";
import { project, REPOSITORY } from "./support/project.ts";
import { HAS_TERMINAL, onTerminal } from "./support/terminal.ts";

const json = JSON.stringify;
const lineOf = ({ command, args }) => [command, ...args].join(" ").trim();
const STDIO = "new StdioServerTransport();";
const HTTP = "new StreamableHTTPServerTransport();";

async function init(files, args = []) {
  const where = project(null, files);
  return Object.assign(await run(["init", "--yes", ...args], where, { env: { PATH: "" } }), { where });
}

async function written(files, dir = ".") {
  const { code, stderr, where } = await init(files, [dir]);
  expect(code, stderr).toBe(0);
  const { build, run, env } = structuredClone(parse(where.read(`${dir}/reloaderoo.toml`)));
  return { build: lineOf(build), run: lineOf(run), env, cwd: run.cwd };
}

const withScripts = (scripts, more = {}) => ({
  "package.json": json({ name: "weather", bin: "dist/cli.js", scripts: { build: "tsc", ...scripts } }),
  "src/cli.ts": STDIO + HTTP,
  ...more,
});

describe("the command speaks stdio", () => {
  test.each([
    [{ start: "node dist/cli.js --transport http" }, "--transport stdio"],
    [{ start: "node dist/cli.js --transport=streamable-http --port=80 --debug" }, "--transport=stdio --debug"],
    [{ start: "node dist/cli.js serve --http --host 0.0.0.0 --port 80" }, "serve"],
    [{ start: "node dist/cli.js --sse 3000" }, ""],
    [{ start: "node dist/cli.js --port 3000" }, ""],
    [{ start: "node dist/cli.js sse", "start:stdio": "node dist/cli.js local" }, "local"],
    [{ start: "node dist/cli.js", "dev:stdio": "tsx watch src/cli.ts --stdio" }, "--stdio"],
    [{ start: "node dist/cli.js", "start:stdio": "npm run start -- --stdio" }, "--stdio"],
    [{ start: "node dist/cli.js", "test:stdio": "node dist/cli.js --self-test" }, ""],
    [{ start: "node dist/cli.js --api http://localhost" }, "--api http://localhost"],
    [{ dev: "npm run build && node dist/cli.js mcp", doctor: "node dist/cli.js doctor" }, "mcp"],
    [{ dev: "tsx watch src/cli.ts mcp" }, "mcp"],
    [{ inspect: "npx @modelcontextprotocol/inspector -e KEY=yours node dist/cli.js mcp" }, "mcp"],
    [{ inspector: "mcp-inspector dist/cli.js mcp start" }, "mcp start"],
    [{ start: "npm run dev", dev: "npm start" }, ""],
  ])("with the scripts %j", async (scripts, args) => {
    expect(await written(withScripts(scripts))).toEqual({
      build: "npm run build",
      run: `node dist/cli.js ${args}`.trim(),
      env: {},
    });
  });

  test("the port of a server without HTTP is kept", async () => {
    const files = withScripts({ start: "node dist/cli.js --port 5432" }, { "src/cli.ts": STDIO });
    expect((await written(files)).run).toBe("node dist/cli.js --port 5432");
  });

  test("when stdio has a file of its own", async () => {
    const files = withScripts({ "start:stdio": "node dist/local.js" }, { "src/local.ts": STDIO });
    expect((await written(files)).run).toBe("node dist/local.js");
  });

  test("when HTTP has a program of its own", async () => {
    const bin = { "weather-mcp-server-http": "http.js", weather: "cli.js" };
    expect((await written({ "package.json": json({ bin }), "http.js": "", "cli.js": "" })).run).toBe("node cli.js");
  });

  test("with the arguments that server.json publishes", async () => {
    const packageArguments = [{ value: "--stdio" }, { name: "--key", value: "{key}" }, { name: "--mode", value: "a" }];
    const packages = [{ identifier: "weather", transport: { type: "stdio" }, packageArguments }];
    const files = withScripts({ start: "node dist/cli.js" }, { "server.json": json({ packages }) });
    expect((await written(files)).run).toBe("node dist/cli.js --stdio --mode a");
  });

  test("with those of a Python package too", async () => {
    const packages = [{ identifier: "weather", transport: { type: "stdio" }, packageArguments: [{ value: "serve" }] }];
    const manifest = '[project]\nname = "weather"\nscripts.weather = "weather:main"\n[tool.uv]\npackage = true';
    const files = { "pyproject.toml": manifest, "server.json": json({ packages }) };
    expect((await written(files)).run).toBe("uv run weather serve");
  });

  const click = (name) => `@cli.command("${name}", help="x")\n@click.option("--a")\ndef f():\n  pass\n`;
  const typer = (name) => `@app.command()\ndef ${name}():\n  pass\n`;

  test.each([
    [click("index") + click("start-mcp-server") + click("mcp-config"), " start-mcp-server"],
    [typer("serve_stdio") + typer("serve_http"), " serve-stdio"],
    ['commands.add_parser(\n  "mcp")', " mcp"],
    [typer("mcp"), ""],
    [click("index") + click("install-mcp"), ""],
  ])("with a Python program's subcommand, given %j", async (code, args) => {
    const manifest = '[project]\nname = "tides"\nscripts.tides = "tides.cli:cli"\n[tool.uv]\npackage = true';
    expect((await written({ "pyproject.toml": manifest, "src/tides/cli.py": code })).run).toBe(`uv run tides${args}`);
  });

  test.each([
    ['&cobra.Command{\n  Use:   "stdio",\n}', " stdio"],
    ['[]*cli.Command{{\n  Name: "stdio",\n}}', " stdio"],
    ['&cli.BoolFlag{Name: "stdio"}', ""],
  ])("with a Go program's subcommand, given %j", async (code, args) => {
    const files = { "go.mod": "module x", "cmd/x/main.go": `package main\nfunc main() {}\nvar c = ${code}` };
    expect((await written(files)).run).toMatch(new RegExp(`/server(\\.exe)?${args}$`));
  });

  test.each([
    [{ start: "MCP_TRANSPORT=http node dist/cli.js" }, { MCP_TRANSPORT: "stdio" }],
    [{ start: "USE_HTTP=true PORT=80 LOG_LEVEL=warn node dist/cli.js" }, { LOG_LEVEL: "warn" }],
    [{ start: "export A=1 && cross-env B='c d=e' node dist/cli.js" }, { A: "1", B: "c d=e" }],
    [
      { start: "node dist/cli.js", "start:http": "node dist/cli.js", "start:cli": "MODE=cli node dist/cli.js" },
      { MODE: "cli" },
    ],
  ])("with the variables of %j", async (scripts, env) => {
    expect((await written(withScripts(scripts))).env).toEqual(env);
  });

  test.each([
    ["after init", initAndDev],
    ["with no config file", dev],
  ])("a script's variable reaches the server %s", async (_, begin) => {
    const where = project(stateful("process.env.WORD"), {
      "package.json": json({ scripts: { start: 'WORD="two words" node server.mjs' } }),
    });
    expect(await (await begin(where)).answer()).toBe("two words");
  });

  test.each([
    [{ start: "node server.mjs --transport http" }, "--transport stdio"],
    [{ dev: "node server.mjs mcp" }, "mcp"],
    [{ dev: "tsx watch --clear-screen=false --include .env src/main.ts mcp" }, "mcp", null],
  ])("the server of %j starts and answers", async (scripts, args, bin = "server.mjs") => {
    const where = project(stateful('process.argv.slice(2).join(" ")'), {
      "package.json": json({ type: "module", bin, scripts }),
      "src/main.ts": 'import "../server.mjs";',
    });
    symlinkSync(join(REPOSITORY, "node_modules"), where.path("node_modules"), "junction");
    expect(await (await initAndDev(where)).answer()).toBe(args);
  });
});

describe("a watcher's flags go with it", () => {
  test.each([
    ["tsx watch --clear-screen=false src/main.ts", "node --import tsx src/main.ts"],
    ["tsx watch --include .env --exclude src/gen.ts --ignore=x src/main.ts", "node --import tsx src/main.ts"],
    ["tsx watch --include .env --env-file=.env src/main.ts", "./node_modules/.bin/tsx --env-file=.env src/main.ts"],
    ["node --watch-path src/a.js --watch-kill-signal SIGINT --watch-preserve-output src/main.ts", "node src/main.ts"],
    ["node --inspect-brk src/main.ts", "node src/main.ts"],
    ["bun --hot --no-clear-screen src/main.ts", "bun src/main.ts"],
    ["deno run --watch --no-clear-screen --watch-exclude=a -A src/main.ts", "deno run -A src/main.ts"],
    ["nodemon --watch src/a.ts --exec 'tsx src/main.ts mcp'", "node --import tsx src/main.ts mcp"],
  ])("%s", async (script, expected) => {
    const manifest = json({ scripts: { dev: script }, devDependencies: { tsx: "4" } });
    expect((await written({ "package.json": manifest, "src/main.ts": "" })).run).toBe(expected);
  });
});

describe("the compiler is the project's own, so nothing is downloaded", () => {
  const typescript = { devDependencies: { typescript: "5" } };
  const member = (manifest) => ({
    "app/package.json": json({ main: "lib/index.js", ...manifest }),
    "app/tsconfig.json": json({ compilerOptions: { outDir: "lib" } }),
    "app/src/index.ts": "",
  });

  test.each([
    ["Plug'n'Play", { ...member(typescript), ".pnp.cjs": "" }, "yarn tsc"],
    [
      "a Plug'n'Play root",
      { ...member({}), ".pnp.cjs": "", "package.json": json(typescript) },
      "yarn run --top-level tsc",
    ],
    ["Yarn before its install", { ...member(typescript), "yarn.lock": "" }, "yarn tsc"],
    ["a workspace's root", { ...member({}), "node_modules/typescript/package.json": "" }, "../node_modules/.bin/tsc"],
    ["npm before its install", member(typescript), "./node_modules/.bin/tsc"],
  ])("from %s", async (_, files, build) => {
    expect((await written(files, "app")).build).toBe(build);
  });

  test("as is ts-node", async () => {
    const files = member({ devDependencies: { "ts-node": "10" } });
    expect((await written(files, "app")).run).toBe("./node_modules/.bin/ts-node src/index.ts");
  });
});

describe("manifests", () => {
  const catalog = '[plugins]\nboot-app = { id = "org.springframework.boot", version = "3" }\nweb = "io.ktor.plugin:3"';

  test.each([
    ["alias(libs.plugins.boot.app)", catalog, "bootJar"],
    ["alias(libs.plugins.spring.boot)", "", "bootJar"],
    ["alias(libs.plugins.web)", catalog, "installDist"],
    ["`application`", "", "installDist"],
  ])("Gradle's %s", async (plugin, toml, task) => {
    const files = {
      gradlew: "",
      "settings.gradle.kts": 'include("app")',
      "gradle/libs.versions.toml": toml,
      "build.gradle.kts": `plugins {\n  ${plugin} apply false\n}`,
      "app/build.gradle.kts": `plugins {\n  ${plugin}\n}`,
    };
    expect((await written(files)).build).toBe(`./gradlew --quiet :app:${task}`);
    expect((await written(files, "app")).build).toBe(`../gradlew --quiet ${task}`);
  });

  test.each(['["crates/srv/"]', '["./crates/srv"]', '["crates/*/"]\nexclude = ["crates/old/"]'])(
    "Cargo's members = %s",
    async (members) => {
      const crates = ["srv", "old"].flatMap((name) => [
        [`crates/${name}/Cargo.toml`, `[package]\nname = "${name}"`],
        [`crates/${name}/src/main.rs`, ""],
      ]);
      const files = { "Cargo.toml": `[workspace]\nmembers = ${members}`, ...Object.fromEntries(crates) };
      expect((await written(files)).run).toBe("cargo run --quiet --package srv --bin srv");
    },
  );

  test("a Gradle build inside another is not taken for its subproject", async () => {
    const files = {
      "settings.gradle": "include 'app'",
      "app/build.gradle": "application {}",
      "samples/stdio/settings.gradle": "",
      "samples/stdio/build.gradle": "application {}",
    };
    expect((await written(files)).build).toBe("gradle --quiet :app:installDist");
  });

  const RUBY = "MCP::Server::Transports::StdioTransport.new(server).open";

  test.each([
    [{ Gemfile: "", "tides.rb": RUBY, "tools.rb": "MCP::Server.new", "bin/setup": "" }, "bundle exec ruby tides.rb"],
    [{ "tides.rb": "FastMcp::Server.new.start" }, "ruby tides.rb"],
    [{ Gemfile: "", "bin/rails": "", "bin/mcp": RUBY }, "bundle exec ruby bin/mcp"],
    [{ "tides.gemspec": "", "exe/tides": "", "bin/console": "", "lib/tides.rb": RUBY }, "ruby -Ilib exe/tides"],
    [{ Gemfile: "", "server.py": "" }, expect.stringMatching(/^python3? server\.py$/)],
  ])("the Ruby files in %j", async (files, command) => {
    expect((await written(files)).run).toEqual(command);
  });

  test("fastmcp.json names the server's file", async () => {
    const files = { "fastmcp.json": json({ source: { path: "./b.py" } }), "a.py": "import mcp", "b.py": "import mcp" };
    expect((await written(files)).run).toMatch(/^python3? b\.py$/);
  });

  test("among Python packages, the one that imports mcp is the server, and two are not guessed between", async () => {
    const files = { "admin/__main__.py": "", "tides/__main__.py": "", "tides/server.py": "import mcp" };
    expect((await written(files)).run).toMatch(/ -m tides\.__main__$/);
    const { code, stderr } = await init({ ...files, "winds/server.py": "import mcp" });
    expect([code, stderr]).toEqual([1, expect.stringContaining("several programs (tides, winds)")]);
  });

  test.each([
    [{ "package.json": json({ name: "@acme/weather" }), "server.js": "" }, "weather"],
    [{ "package.json": json({ name: "@acme/mcp" }), "server.js": "" }, "acme-mcp"],
    [{ "go.mod": "module example.com/acme/server/v2", "main.go": "package main\nfunc main() {}" }, "acme-server"],
  ])("the client's entry for %j is named %s", async (files, name) => {
    expect(Object.keys((await init(files)).json.mcpServers)).toEqual([name]);
  });

  test("cwd under [run] moves the server, and the whole project is still watched", async () => {
    const where = project(stateful('read("word.txt") + (await import("./end.mjs")).default'), {
      "reloaderoo.toml": `[run]\ncommand = ${json(process.execPath)}\nargs = ["../server.mjs"]\ncwd = "data"`,
      "data/word.txt": "one",
      "end.mjs": 'export default "."',
    });
    const client = await dev(where);
    expect(await client.answer()).toBe("one.");
    where.write("data/word.txt", "two");
    expect(await client.answer()).toBe("two.");
    where.write("end.mjs", 'export default "!"');
    expect(await client.answer()).toBe("two!");
  });
});

describe("at the root of a monorepo", () => {
  const member = (dir, name, code) => ({
    [`packages/${dir}/package.json`]: json({ name, main: "index.js" }),
    [`packages/${dir}/index.js`]: code,
  });
  const ONE = {
    "package.json": json({ workspaces: ["packages/*"], scripts: { build: "npm run build --workspaces" } }),
    ...member("core", "@acme/mcp-core", "export const word = 1;"),
    ...member("mcp", "@acme/weather", STDIO),
  };
  const TWO = {
    ...ONE,
    "tools/the clock/pyproject.toml": '[project]\nname = "clock"',
    "tools/the clock/server.py": 'from fastmcp import FastMCP\napp = FastMCP("x")',
  };

  test("the only server is set up, in its own folder", async () => {
    const { code, stdout, stderr, where } = await init(ONE);
    expect(code, stderr).toBe(0);
    expect(JSON.parse(stdout).mcpServers.weather.args).toContain(where.path("packages/mcp"));
    expect(["packages/mcp", "."].map((dir) => existsSync(where.path(`${dir}/reloaderoo.toml`)))).toEqual([true, false]);
  });

  test("a script of the root that runs a member's file leads to the member", async () => {
    const root = json({ workspaces: ["packages/*"], scripts: { "dev:stdio": "node packages/mcp/index.js" } });
    const { stderr, where } = await init({ ...ONE, "package.json": root });
    expect(stderr).toContain(`Wrote ${where.path("packages/mcp/reloaderoo.toml")}`);
  });

  test("several are listed, each with its command", async () => {
    const { code, stderr } = await init(TWO);
    expect(code).toBe(1);
    expect(stderr.match(/reloaderoo init .*/g)).toEqual([
      "reloaderoo init packages/mcp  # weather, javascript",
      "reloaderoo init 'tools/the clock'  # clock, python",
    ]);
  });

  test.each([
    ["the main of npm init", { "package.json": json({ main: "index.js", workspaces: [], scripts: { build: "x" } }) }],
    ["the main.py of uv init", { "pyproject.toml": '[project]\nname = "all"', "main.py": 'print("Hello from all!")' }],
    ["a Python project below", { "py/pyproject.toml": "", "py/server.py": "import mcp" }],
    ["a .NET project below", { "tool/Tool.csproj": "<OutputType>Exe</OutputType>" }],
  ])("%s does not hide them", async (_, files) => {
    expect((await init({ ...TWO, ...files })).stderr).toContain("holds 2 servers");
  });

  test("one that speaks only HTTP is listed as such", async () => {
    const { stderr } = await init({ ...ONE, ...member("web", "web", HTTP) });
    expect(stderr).toContain("packages/web  # web, javascript, only HTTP");
  });

  test("dev says how to find them", async () => {
    const { code, stderr } = await run(["dev", "--dry-run"], project(null, ONE));
    expect([code, stderr]).toEqual([1, expect.stringMatching(/workspace's root.*`reloaderoo init` lists/s)]);
  });

  test("--language narrows them", async () => {
    const { where } = await init(TWO, ["--language", "python"]);
    expect(where.read("tools/the clock/reloaderoo.toml")).toContain('language = "python"');
  });

  test("a root that is a server itself stays the project", async () => {
    expect((await written({ ...TWO, "server.js": "" })).run).toBe("node server.js");
  });

  test.runIf(HAS_TERMINAL)("a terminal asks which one", async () => {
    const where = project(null, TWO);
    const terminal = onTerminal(["init"], where);
    await expect.poll(() => terminal.screen).toMatch(/Which one.*packages\/mcp.*tools\/the clock/s);
    terminal.type("\x1b[B\r");
    await expect.poll(() => terminal.screen).toContain("[Y/n]");
    terminal.type("\r");
    expect([await terminal.exited, existsSync(where.path("tools/the clock/reloaderoo.toml"))]).toEqual([0, true]);
  });
});

describe("at the root of an SDK", () => {
  const SDK = {
    "pyproject.toml": '[project]\nname = "kit"\nscripts.kit = "kit.cli:app"',
    "src/kit/stdio.py": "def stdio_server(): pass",
    "src/kit/client.py": "class ClientSession: pass",
  };
  const example = (name) => ({
    [`examples/${name}/pyproject.toml`]: "",
    [`examples/${name}/server.py`]: 'from mcp.server import MCPServer\napp = MCPServer("x")',
  });

  test("its examples are listed, and neither its command nor its packages", async () => {
    const library = { "packages/server/package.json": "{}", "packages/server/index.js": STDIO };
    const { code, stderr } = await init({ ...SDK, ...library, ...example("tides"), ...example("winds") });
    expect([code, stderr.match(/(?<=reloaderoo init )\S+/g)]).toEqual([1, ["examples/tides", "examples/winds"]]);
  });

  test.each([
    ["one example", { ...SDK, ...example("tides") }],
    [
      "a program for its conformance tests",
      {
        "Cargo.toml": '[workspace]\nmembers = ["kit", "conformance"]',
        "kit/src/lib.rs": "pub trait ServerHandler {}\npub trait ClientHandler {}",
        "conformance/Cargo.toml": '[package]\nname = "conformance-server"',
        "conformance/src/main.rs": "",
      },
    ],
  ])("with %s, init and dev say what it is", async (_, files) => {
    const { code, stderr, where } = await init(files);
    expect([code, stderr]).toEqual([1, expect.stringContaining("it is an MCP SDK")]);
    expect((await run(["dev", "--dry-run"], where)).stderr).toContain("it is an MCP SDK");
  });

  test.each([
    ["its own transport", { "src/stdio.ts": "class StdioTransport {}" }],
    ["a bundled SDK", { "dist/cli.js": "class StdioServerTransport {}\nclass StdioClientTransport {}" }],
  ])("a server with examples and %s is no SDK", async (_, files) => {
    expect((await written(withScripts({}, { ...files, ...example("tides") }))).run).toBe("node dist/cli.js");
  });
});
