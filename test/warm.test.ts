import { spawnSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { start } from "./support/command.ts";
import { expectGone, NODE, project, REPOSITORY, SERVER, source } from "./support/project.ts";
import { proxy, rawClient } from "./support/raw-client.ts";
import { FIXTURE, versioned } from "./support/servers.ts";
import { warmProxy } from "./support/warm.ts";

const TSX = join(REPOSITORY, "node_modules/.bin/tsx");

/** A package that notes each process that loads it. */
const dependency = (name, code = "", manifest = {}) => ({
  [`node_modules/${name}/package.json`]: JSON.stringify({ name, main: "index.js", ...manifest }),
  [`node_modules/${name}/index.js`]: `require("fs").appendFileSync("../loads", "${name} " + process.pid + "\\n"); exports.value = "1"; ${code}`,
});
const loads = (where, name) =>
  [...where.read("../loads").matchAll(new RegExp(`^${name} (\\d+)`, "gm"))].map(([, pid]) => pid);
const serving = (imports, version) =>
  `${imports}\nimport { serve } from "${FIXTURE}";\nserve({ version: ${version} });`;

const FACTS = `JSON.stringify({
  argv: process.argv, execArgv: process.execArgv, cwd: process.cwd(), isMain,
  env: Object.entries(process.env).filter(([name]) => !/^(RELOADEROO_TREE|npm_|_$)/.test(name)),
})`;
const esm = (edit) => `import dep from "dep"; import { pathToFileURL } from "node:url";
  const isMain = import.meta.url === pathToFileURL(process.argv[1]).href;
  import("${FIXTURE}").then(({ serve }) => serve({ version: dep.value + "${edit}" + ${FACTS} }));`;
const cjs = (edit) => `const dep = require("dep"); const isMain = require.main === module;
  import("${FIXTURE}").then(({ serve }) => serve({ version: dep.value + "${edit}" + ${FACTS} }));`;
const typed = (make) => (edit) => `const unused: number = 1; ${make(edit)}`;

test.each([
  ["node, ESM", [NODE, "--no-warnings"], "server.mjs", esm],
  ["node, CommonJS", [NODE], "server.cjs", cjs],
  ["tsx, ESM", [TSX], "server.mts", typed(esm)],
  ["tsx, CommonJS", [TSX], "server.ts", typed(cjs)],
  ["node --import tsx", [NODE, "--import", "tsx"], "server.mts", typed(esm)],
])(
  "%s: the spare has loaded the dependency, and the server sees what a cold one sees",
  async (_, launcher, file, code) => {
    const where = project(null, { [file]: code("one"), ...dependency("dep") });
    symlinkSync(join(REPOSITORY, "node_modules/tsx"), where.path("node_modules/tsx"));
    const command = [...launcher, file, "a b", "--flag"];
    const cold = await (await proxy(where, [], { command })).text("version");
    expect(cold).toContain('"isMain":true');
    const client = await warmProxy(where, command);
    expect(await client.text("version")).toBe(cold);
    let early = [];
    const warm = await client.reloadsWarm(() => {
      early = loads(where, "dep");
      expect(where.starts()).toHaveLength(2);
      where.write(file, code("two"));
    });
    expect([warm, early.length, early.at(-1)]).toEqual([true, 3, await client.text("pid")]);
    expect(await client.text("version")).toBe(cold.replace("1one", "1two"));
    expect(await client.reloadsWarm()).toBe(true);
  },
);

test("exit codes, errors and signals are a cold server's", async () => {
  const where = project();
  const client = await warmProxy(where, SERVER, ["--no-auto-restart"]);
  await client.reloadsWarm();
  await client.spareReady();
  const open = client.text("hang");
  await where.reached("hang");
  process.kill(Number(await client.text("pid")), "SIGINT");
  expect(await open).toContain("terminated by signal SIGINT");
  where.edit('throw new Error("at line one");');
  expect(await client.text("restart_server")).toMatch(/exited with code 1[\s\S]*server\.mjs:1\n[\s\S]*at line one/);
  await expect.poll(() => client.stderr.match(/from the warm spare/g)).toHaveLength(2);
});

test("a linked workspace package is project code, even beneath a dependency", async () => {
  const where = project(
    serving('import a from "linked"; import b from "outer"; import c from "dep";', "a.value + b.value + c.value"),
    {
      "packages/linked/index.js":
        'require("fs").appendFileSync("../loads", "linked " + process.pid + "\\n"); exports.value = "old";',
      ...dependency("outer", 'exports.value = require("linked").value;'),
      ...dependency("dep"),
    },
  );
  symlinkSync(where.path("packages/linked"), where.path("node_modules/linked"));
  const client = await warmProxy(where, SERVER);
  expect(await client.reloadsWarm(() => where.write("packages/linked/index.js", 'exports.value = "new";'))).toBe(true);
  expect(await client.text("version")).toBe("newnew1");
  expect(loads(where, "linked")).toHaveLength(1);
});

test.each([
  ["a loaded dependency", "node_modules/dep/index.js", 'exports.value = "2";'],
  ["a lockfile", "package-lock.json", "{}"],
  ["package.json", "package.json", '{"imports":{}}'],
  ["an env file", "vars", "A=2"],
])("the spare is discarded when %s changes", async (_, file, content) => {
  const where = project(serving('import dep from "dep";', "dep.value"), { vars: "A=1", ...dependency("dep") });
  const client = await warmProxy(where, SERVER, ["-e", "vars"]);
  expect(await client.reloadsWarm(() => where.write(file, content))).toBe(false);
  await expectGone(loads(where, "dep").slice(0, 2));
  expect(await client.reloadsWarm()).toBe(true);
});

test("packages that act on import keep their place in the order", async () => {
  const imports =
    'import "./setup.mjs"; import "dotenv"; import logger from "logger"; import setter from "setter"; import named from "named"; import dep from "dep";';
  const where = project(serving(imports, "logger.value + named.value"), {
    "setup.mjs": 'process.env.LEVEL = "debug"; globalThis.ready = "!";',
    ...dependency("dotenv"),
    ...dependency("logger", "exports.value = process.env.LEVEL;"),
    ...dependency("setter", 'process.env.SET = "1";'),
    ...dependency("named", "exports.value = globalThis.ready;"),
    ...dependency("dep"),
  });
  const client = await warmProxy(where, SERVER, ["--warm-skip", "named"]);
  expect(
    await client.reloadsWarm(() => expect([loads(where, "dotenv").length, loads(where, "dep").length]).toEqual([1, 2])),
  ).toBe(true);
  expect(await client.text("version")).toBe("debug!");
  expect(client.stderr).toMatch(
    /not load logger early: it reads LEVEL[\s\S]*not load setter early: it changes the environment/,
  );
});

test("with instrumentation nothing is loaded early", async () => {
  const where = project(serving('import tracer from "dd-trace"; import dep from "dep";', "dep.value"), {
    ...dependency("dd-trace"),
    ...dependency("dep"),
  });
  const client = await warmProxy(where, SERVER);
  expect(await client.reloadsWarm(() => expect(loads(where, "dep")).toHaveLength(1))).toBe(true);
});

test("a spare that has died means a cold start", async () => {
  const where = project(serving('import dep from "dep";', "dep.value"), dependency("dep"));
  const client = await warmProxy(where, SERVER);
  const warm = await client.reloadsWarm(async () => {
    const [, spare] = loads(where, "dep");
    process.kill(Number(spare), "SIGKILL");
    // Once the proxy has reaped it, it knows.
    await expect.poll(() => spawnSync("kill", ["-0", spare]).status).not.toBe(0);
  });
  expect([warm, await client.text("version")]).toEqual([false, "1"]);
});

test.each([
  ["a shell", ["sh", "-c", `"${NODE}" server.mjs`]],
  ["a preload of the project's", [NODE, "--require", "./setup.cjs", "server.mjs"]],
])("%s reloads cold, and says so once", async (_, command) => {
  const client = await proxy(project(source(), { "setup.cjs": "" }), ["--warm"], { command });
  await client.restart();
  await client.restart();
  await expect.poll(() => client.stderr.match(/Server ready/g)).toHaveLength(3);
  expect(client.stderr.match(/reloads are cold/g)).toHaveLength(1);
});

test.each(["SIGTERM", "SIGKILL"])("the spare dies with the proxy on %s, and never runs the project", async (signal) => {
  const where = project(
    serving('import dep from "dep";', "dep.value"),
    dependency("dep", "setInterval(() => {}, 1000);"),
  );
  const client = await warmProxy(where, SERVER);
  await client.spareReady();
  client.child.kill(signal);
  await expectGone(loads(where, "dep"));
  expect([loads(where, "dep").length, where.starts().length]).toEqual([2, 1]);
});

test("warm = true in the config file turns it on, and a save is answered by the spare", async () => {
  const where = project(source(), {
    "reloaderoo.toml": `warm = true\n[run]\ncommand = ${JSON.stringify(NODE)}\nargs = ["server.mjs"]`,
  });
  const client = await rawClient(start(["dev"], where)).initialize();
  await client.logged(/spare is ready/);
  where.edit({ version: "two" });
  expect(await client.text("version")).toBe("two");
  await client.logged(/from the warm spare/);
});

const manifest = (name) => ({ [`node_modules/${name}/package.json`]: `{"name":"${name}"}` });
async function coldThenWarm(where, command = SERVER, change = undefined) {
  const client = await warmProxy(where, command);
  const cold = await client.text("version");
  await client.reloadsWarm(change);
  return [cold, await client.text("version")];
}

test("a subpath that is named but never imported is not loaded", async () => {
  const before = `import lib from "lib";\nif (process.env.MOCK) await import("lib/mock.js");`;
  const where = project(versioned("lib.mode", { before }), {
    ...manifest("lib"),
    "node_modules/lib/index.js": `exports.mode = "real";`,
    "node_modules/lib/mock.js": `require("./index.js").mode = "mock";`,
  });
  expect(await coldThenWarm(where)).toEqual(["real", "real"]);
});

test("a require that binds nothing keeps its place, with no semicolon before it", async () => {
  const where = project(null, {
    ...manifest("effect"),
    "node_modules/effect/index.js": "globalThis.seen = String(globalThis.setting);",
    "server.cjs": `globalThis.setting = "set"\nrequire("effect")\nimport("${FIXTURE}").then(({ serve }) => serve({ version: globalThis.seen }))\n`,
  });
  expect(await coldThenWarm(where, [NODE, "server.cjs"])).toEqual(["set", "set"]);
});

test("a package that follows a polyfill still sees it", async () => {
  const where = project(versioned("lib.mode", { before: `import "polyfill";\nimport lib from "lib";` }), {
    ...manifest("lib"),
    ...manifest("polyfill"),
    "node_modules/polyfill/index.js": "globalThis.Feature = true;",
    "node_modules/lib/index.js": `exports.mode = globalThis.Feature ? "with" : "without";`,
  });
  expect(await coldThenWarm(where)).toEqual(["with", "with"]);
});

test("a project's JSON file that a dependency requires is not kept from before the edit", async () => {
  const before = `import lib from "lib";`;
  const where = project(versioned("lib.version", { before }), {
    ...manifest("lib"),
    "node_modules/lib/index.js": `module.exports = require(process.cwd() + "/settings.json");`,
    "settings.json": `{"version":"old"}`,
  });
  expect(await coldThenWarm(where, SERVER, () => where.write("settings.json", `{"version":"new"}`))).toEqual([
    "old",
    "new",
  ]);
});
