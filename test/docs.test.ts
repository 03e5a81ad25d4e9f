import { cpSync, existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { parse as parseToml } from "smol-toml";
import { describe, expect, onTestFinished, test } from "vitest";
import { COMMAND, run, startProcess } from "./support/command.ts";
import { NODE, project, REPOSITORY } from "./support/project.ts";

const FENCE = /^```(.*)\n([\s\S]*?)^```$/gm;
const read = (path) => readFileSync(join(REPOSITORY, path), "utf8").replaceAll("\r\n", "\n");
const filesIn = (folder, extension) =>
  readdirSync(join(REPOSITORY, folder), { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith(extension))
    .map((name) => `${folder}/${name}`);

const PAGES = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", ...filesIn("docs", ".md")];
const BLOCKS = PAGES.flatMap((page) =>
  [...read(page).matchAll(FENCE)].map(({ 1: info, 2: text, index, input }) => {
    const [language, ...marks] = info.split(" ");
    return { page, language, marks, text, place: `${page}:${input.slice(0, index).split("\n").length}` };
  }),
);
const blocksIn = (...languages) => BLOCKS.filter(({ language }) => languages.includes(language));

/** A stand-in for a clone, with the command under test on its PATH. Its sessions end with the test. */
function clone() {
  const where = project(null, { "package.json": '{ "type": "module" }' });
  cpSync(join(REPOSITORY, "examples"), where.path("examples"), { recursive: true });
  symlinkSync(join(REPOSITORY, "node_modules"), where.path("node_modules"));
  const words = COMMAND.map((word) => `'${word.replaceAll("'", "'\\''")}'`);
  where.write("../bin/reloaderoo", `#!/bin/sh\nexec ${words.join(" ")} "$@"\n`, 0o755);
  Object.assign(where.env, { PATH: [where.path("../bin"), dirname(NODE), process.env.PATH].join(delimiter) });
  const sessions = async () =>
    (await run(["session", "list", "--all", "--json"], where)).json.filter(({ dir }) => dir.startsWith(where.dir));
  onTestFinished(async () => {
    for (const { name, dir } of await sessions()) await run(["session", "stop", name, "-w", dir], where);
  });
  return { ...where, sessions };
}

async function expectSuccess(args, where) {
  const result = await run(args, where);
  expect(result.code, result.stdout + result.stderr).toBe(0);
  expect(result.stderr).not.toContain("Unknown key");
  return result;
}

describe.skipIf(process.platform === "win32")("examples", () => {
  const runnable = blocksIn("sh").filter(({ marks }) => marks.includes("run"));

  // A page's blocks run in order in one folder. `in=<folder>` after `sh run` starts a block elsewhere.
  test.each([...new Set(runnable.map(({ page }) => page))])("the commands of %s succeed", async (page) => {
    const where = clone();
    for (const { text, marks, place } of runnable.filter((block) => block.page === page)) {
      const dir = where.path(marks.find((mark) => mark.startsWith("in="))?.slice(3) ?? ".");
      const shell = startProcess(["bash", "-euxo", "pipefail", "-c", text], { ...where, dir });
      shell.child.stdin.end();
      shell.child.stdout.resume();
      await shell.closed;
      expect(await shell.exited, `${place}\n${shell.stderr}`).toBe(0);
    }
    expect(await where.sessions()).toEqual([]);
  });

  /** Each kind of config, by a key that only it has. */
  const checks = {
    mcpServers: clientEntry,
    servers: clientEntry,
    mcp_servers: (where, { mcp_servers }) => clientEntry(where, { mcpServers: mcp_servers }),
    async processes(where, { processes }, { language, text }) {
      where.write(language === "toml" ? "reloaderoo.toml" : "rewatch.config.json", text);
      const args = ["inspect", "call-tool", "list_processes", "--", "reloaderoo", "processes"];
      const { json } = await expectSuccess(args, where);
      const stopped = Object.keys(processes).map((name) => `${name}: stopped`);
      expect(json.content).toEqual([{ type: "text", text: stopped.join("\n") }]);
    },
    async reloaderooSnapshot(where, _content, { text }) {
      where.write("snapshot.json", text);
      const args = ["check", "--json", "--snapshot", "snapshot.json", "-w", "examples/greeter"];
      expect((await run(args, where)).json.snapshot.status).toBe("changed");
    },
  };

  async function clientEntry(where, content) {
    const file = "examples/greeter/.vscode/mcp.json";
    where.write(file, JSON.stringify(content).replaceAll("/path/to/project", where.path("examples/greeter")));
    const { json } = await expectSuccess(["inspect", "list-tools", "--config", file], where);
    expect(json.tools.map(({ name }) => name)).toEqual(expect.arrayContaining(["greet", "restart_server"]));
  }

  async function projectFile(where, content, { language, text }) {
    expect(language, "a JSON example of no known kind").toBe("toml");
    where.write("reloaderoo.toml", text);
    for (const file of content.env_files ?? []) where.write(file, "");
    for (const program of ["npm", "uv"]) where.write(`../bin/${program}`, "#!/bin/sh\n", 0o755);
    // One that listens would not end with its input.
    await expectSuccess(content.proxy?.listen ? ["dev", "--dry-run"] : ["dev"], where);
  }

  test.for(blocksIn("toml", "json"))("the config at $place is accepted", async (block) => {
    const content = block.language === "toml" ? parseToml(block.text) : JSON.parse(block.text);
    const kind = Object.keys(checks).find((key) => key in content);
    await (kind ? checks[kind] : projectFile)(clone(), content, block);
  });

  test("the env file means what its comments say", async () => {
    const where = project(null, { ".env": blocksIn("dotenv")[0].text });
    const print = "fs.writeFileSync('seen', JSON.stringify(process.env))";
    await run(["inspect", "ping", "--env-file", ".env", "--", NODE, "-e", print], where);
    expect(JSON.parse(where.read("seen"))).toMatchObject({
      PLAIN: "two words",
      EXPORTED: "a=b==",
      QUOTED: "a # stays, and \n is a line break",
      LITERAL: "no \\n escapes",
      NOT_EXPANDED: expect.stringMatching(/^\$\{HOME\}\/data$/),
    });
  });
});

const prose = (page) => read(page).replace(FENCE, "");

/** As GitHub makes them. */
const anchorsOf = (page) =>
  [...prose(page).matchAll(/^#+ (.*)$/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\p{L}\p{N}_ -]/gu, "")
      .replaceAll(" ", "-"),
  );

test("every relative link leads to a file, and to a heading in it", () => {
  const broken = PAGES.flatMap((page) =>
    [...prose(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].flatMap(([link, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      const resolves = existsSync(join(REPOSITORY, target)) && (!anchor || anchorsOf(target).includes(anchor));
      return resolves ? [] : `${page}: ${link}`;
    }),
  );
  expect(broken).toEqual([]);
});

test("the README links to every page", () => {
  expect(filesIn("docs", ".md").filter((page) => !read("README.md").includes(`](${page})`))).toEqual([]);
});

test("every error on the troubleshooting page is one that reloaderoo gives", () => {
  const sources = filesIn("src", ".ts").map(read);
  const errors = [...read("docs/troubleshooting.md").matchAll(/^\| `(.+?)` +\|/gm)].map(([, text]) => text);
  expect(errors.length).toBeGreaterThan(30);
  const occurs = (error) => sources.some((source) => error.split("…").every((part) => source.includes(part)));
  expect(errors.filter((error) => !occurs(error))).toEqual([]);
});

test("the config page names every key of the schema", () => {
  const { processes, ...keys } = JSON.parse(read("reloaderoo.schema.json")).properties;
  const names = Object.keys(keys).flatMap((key) => [key, ...Object.keys(keys[key].properties ?? {})]);
  const page = read("docs/config.md");
  expect(names.filter((name) => !new RegExp(`\`\\[?${name}\\]?\``).test(page))).toEqual([]);
});
