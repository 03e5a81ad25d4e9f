import { readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { privateFolder } from "../src/base/private-folder.ts";
import { start } from "./support/command.ts";
import { expectGone, NODE, project, REPOSITORY, SERVER, source } from "./support/project.ts";
import { proxy, rawClient } from "./support/raw-client.ts";
import { LINUX, processesOf } from "./support/resources.ts";
import { FIXTURE, versioned } from "./support/servers.ts";
import { warmProxy } from "./support/warm.ts";

const TSX = join(REPOSITORY, "node_modules/.bin/tsx");

/** A package that notes when it was loaded. */
const dependency = (name, code = "") => ({
  [`node_modules/${name}/package.json`]: JSON.stringify({ name, main: "index.js" }),
  [`node_modules/${name}/index.js`]: `(globalThis.loadedAt ??= {})["${name}"] = Date.now(); exports.value = "1"; ${code}`,
});
/** The server's `version` must be this. */
const LOADED_AT = "JSON.stringify(globalThis.loadedAt)";
/** The packages that a warm reload had evaluated before the edit. */
async function evaluatedEarly(client, change = () => {}) {
  let editedAt = 0;
  const warm = await client.reloadsWarm(() => {
    editedAt = Date.now();
    change();
  });
  expect(warm, client.stderr).toBe(true);
  const times = JSON.parse(await client.text("version"));
  return Object.keys(times).filter((name) => times[name] <= editedAt);
}
/** The one process of the project that is neither the proxy, its watchdog nor a server that has started. */
function sparePid(where, client) {
  const started = where.starts().map(({ pid }) => pid);
  return processesOf(where, client.child.pid).find(
    ({ pid, command }) => pid !== client.child.pid && !started.includes(pid) && command.includes("server.mjs"),
  ).pid;
}
const serving = (imports, version) =>
  `${imports}\nimport { serve } from "${FIXTURE}";\nserve({ version: ${version} });`;

const FACTS = `JSON.stringify({
  argv: process.argv, execArgv: process.execArgv, cwd: process.cwd(), isMain,
  env: Object.entries(process.env).filter(([name]) => !/^(RELOADEROO_TREE|npm_|_$)/.test(name)),
})`;
const esm = (edit) => `import dep from "dep"; import { pathToFileURL } from "node:url";
  const isMain = import.meta.url === pathToFileURL(process.argv[1]).href;
  import("${FIXTURE}").then(({ serve }) => serve({ version: dep.value.trim() + "${edit}" + ${FACTS}, on: { loadedAt: globalThis.loadedAt } }));`;
const cjs = (edit) => `const dep = require("dep"); const isMain = require.main === module;
  import("${FIXTURE}").then(({ serve }) => serve({ version: dep.value.trim() + "${edit}" + ${FACTS}, on: { loadedAt: globalThis.loadedAt } }));`;
const typed = (make) => (edit) => `${make(edit)} const unused: number = 1;`;

test.each([
  ["node, ESM", [NODE, "--no-warnings"], "server.mjs", esm],
  ["node, CommonJS", [NODE], "server.cjs", cjs],
  ["tsx, ESM", [TSX], "server.mts", typed(esm)],
  ["tsx, CommonJS", [TSX], "server.ts", typed(cjs)],
  ["npm start", ["npm", "start", "--silent", "--"], "server.mjs", esm],
  ["node --import tsx", [NODE, "--import", "tsx"], "server.mts", typed(esm)],
])(
  "%s: the spare has loaded the dependency, and the server sees what a cold one sees",
  async (_, launcher, file, code) => {
    const where = project(null, {
      [file]: code("one"),
      "package.json": '{"scripts":{"start":"node server.mjs"}}',
      ...dependency("dep"),
    });
    symlinkSync(join(REPOSITORY, "node_modules/tsx"), where.path("node_modules/tsx"));
    const command = [...launcher, file, "a b", "--flag"];
    const cold = await (await proxy(where, [], { command })).text("version");
    expect(cold).toContain('"isMain":true');
    const client = await warmProxy(where, command);
    expect(await client.text("version")).toBe(cold);
    let editedAt = 0;
    const warm = await client.reloadsWarm(() => {
      editedAt = Date.now();
      expect(where.starts()).toHaveLength(2);
      where.write(file, code("two"));
    });
    expect([warm, (await client.request("loadedAt")).result.dep <= editedAt]).toEqual([true, true]);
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
    serving('import c from "dep"; import b from "outer"; import a from "linked";', "a.value + b.value + c.value"),
    {
      "packages/linked/index.js": 'require("fs").appendFileSync("../loads", "x"); exports.value = "old";',
      ...dependency("outer", 'exports.value = require("linked").value;'),
      ...dependency("dep"),
    },
  );
  symlinkSync(where.path("packages/linked"), where.path("node_modules/linked"));
  const client = await warmProxy(where, SERVER);
  expect(await client.reloadsWarm(() => where.write("packages/linked/index.js", 'exports.value = "new";'))).toBe(true);
  expect([await client.text("version"), where.read("../loads")]).toEqual(["newnew1", "x"]);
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
  expect(await client.reloadsWarm()).toBe(true);
});

test("only the imports before the project's first statement are evaluated early", async () => {
  const where = project(
    serving('import a from "a"; import "./barrel.mjs"; import "./setup.mjs"; import d from "d";', LOADED_AT),
    {
      "barrel.mjs": '// Nothing but exports.\nexport * from "b"\n',
      "setup.mjs": '#!/usr/bin/env node\r\nimport {\r\n  value, // one\r\n} from "c";\r\nprocess.env.LEVEL = "debug";',
      ...Object.assign({}, ...[..."abcd"].map((name) => dependency(name))),
    },
  );
  expect(await evaluatedEarly(await warmProxy(where, SERVER))).toEqual(["a", "b", "c"]);
  expect(await evaluatedEarly(await warmProxy(where, SERVER, ["--warm-skip", "b"]))).toEqual(["a"]);
});

test("what tsc puts above its requires does not end the leading imports", async () => {
  const compiled = `"use strict";
var __importDefault = (this && this.__importDefault) || function (mod) {
    return (mod && mod.__esModule) ? mod : { "default": mod };
};
Object.defineProperty(exports, "__esModule", { value: true });
exports.b = exports.a = void 0;
const a_1 = __importDefault(require("a"));
require("b").value.trim();
require("c");
import("${FIXTURE}").then(({ serve }) => serve({ version: ${LOADED_AT} }));`;
  const where = project(null, {
    "server.cjs": compiled,
    ...Object.assign({}, ...[..."abc"].map((name) => dependency(name))),
  });
  expect(await evaluatedEarly(await warmProxy(where, [NODE, "server.cjs"]))).toEqual(["a"]);
});

test("an import that TypeScript drops is not evaluated", async () => {
  const code =
    'import a from "a"; import type { T } from "t"; import { Shape } from "b"; let x: Shape; a.value.trim();';
  const where = project(null, {
    "server.mts": `${code} import("${FIXTURE}").then(({ serve }) => serve({ version: ${LOADED_AT} }));`,
    ...Object.assign({}, ...[..."abt"].map((name) => dependency(name))),
  });
  const client = await warmProxy(where, [TSX, "server.mts"]);
  expect([await evaluatedEarly(client), Object.keys(JSON.parse(await client.text("version")))]).toEqual([["a"], ["a"]]);
});

test.each([
  ["writes a file", 'require("fs").appendFileSync("../effects", "x")'],
  ["writes in the background", 'require("fs").appendFile("../effects", "x", () => {})'],
  ["runs a program", 'require("child_process").execSync("printf x >> ../effects")'],
  ["sets a timer", 'setTimeout(() => require("fs").appendFileSync("../effects", "x"))'],
])("a package that %s as it loads does so only in a server", async (_, effect) => {
  const where = project(serving('import a from "a"; import b from "b";', LOADED_AT), {
    ...dependency("a"),
    ...dependency("b", effect),
  });
  const client = await warmProxy(where, SERVER);
  expect(await evaluatedEarly(client)).toEqual(["a"]);
  await client.spareReady();
  await expect.poll(() => where.read("../effects")).toBe("xx");
  expect(client.stderr).toContain("stops before the import of b");
});

test("an edit that sets a variable above an import takes effect in that very reload", async () => {
  const code = (before) => `${before}\nconst dep = require("dep");
    import("${FIXTURE}").then(({ serve }) => serve({ version: dep.value }));`;
  const where = project(null, {
    "server.cjs": code(""),
    ...dependency("dep", 'exports.value = process.env.LEVEL ?? "unset";'),
  });
  const edit = () => where.write("server.cjs", code('process.env.LEVEL = "debug";'));
  expect(await coldThenWarm(where, [NODE, "server.cjs"], edit)).toEqual(["unset", "debug"]);
});

test.each([
  ["changed", { "settings.yaml": "old" }, "old"],
  ["created", {}, "none"],
])("a file that a package reads as it loads is not one save behind when it is %s", async (_, files, before) => {
  const read =
    'const fs = require("fs"); exports.value = fs.existsSync("settings.yaml") ? fs.readFileSync("settings.yaml", "utf8") : "none";';
  const where = project(serving('import dep from "dep";', "dep.value"), { ...files, ...dependency("dep", read) });
  expect(await coldThenWarm(where, SERVER, () => where.write("settings.yaml", "new"))).toEqual([before, "new"]);
});

test("what a package prints as it loads appears when its server starts", async () => {
  const where = project(
    serving('import dep from "dep";', "dep.value"),
    dependency("dep", 'console.log("banner"); console.error("hello");'),
  );
  const client = await warmProxy(where, SERVER);
  await client.reloadsWarm(() => expect(client.stderr.match(/banner|hello/g)).toHaveLength(2));
  await expect.poll(() => client.stderr.match(/banner|hello/g)).toHaveLength(4);
});

test.runIf(LINUX)("a spare that is still loading is not waited for", async () => {
  const block = 'if (new Error().stack.includes("spare.cjs")) for (;;);';
  const where = project(null, {
    "server.cjs": `require("dep"); import("${FIXTURE}").then(({ serve }) => serve());`,
    ...dependency("dep", `Error.stackTraceLimit = 50; ${block}`),
  });
  const client = await warmProxy(where, [NODE, "server.cjs"]);
  await expect.poll(() => processesOf(where, client.child.pid)).toHaveLength(4);
  await client.restart();
  await client.logged(/Starting cold: the spare was not ready/);
  expect(await client.text("version")).toBe("one");
});

test.runIf(LINUX)("a spare that has died means a cold start", async () => {
  const where = project(serving('import dep from "dep";', "dep.value"), dependency("dep"));
  const client = await warmProxy(where, SERVER);
  const warm = await client.reloadsWarm(() => process.kill(sparePid(where, client), "SIGKILL"));
  expect([warm, await client.text("version")]).toEqual([false, "1"]);
});

test.each([
  ["a shell", ["sh", "-c", `"${NODE}" server.mjs`]],
  ["a script with another before it", ["npm", "start", "--silent"]],
  ["a preload of the project's", [NODE, "--require", "./setup.cjs", "server.mjs"]],
])("%s reloads cold, and says so once", async (_, command) => {
  const client = await proxy(
    project(source(), { "setup.cjs": "", "package.json": '{"scripts":{"prestart":"true","start":"node server.mjs"}}' }),
    ["--warm"],
    { command },
  );
  await client.restart();
  await client.restart();
  await expect.poll(() => client.stderr.match(/Server ready/g)).toHaveLength(3);
  expect(client.stderr.match(/reloads are cold/g)).toHaveLength(1);
});

test.runIf(LINUX).each(["SIGTERM", "SIGKILL"])(
  "the spare dies with the proxy on %s, never runs the project, and leaves no file",
  async (signal) => {
    const where = project();
    const client = await warmProxy(where, SERVER);
    await client.spareReady();
    const spare = sparePid(where, client);
    const ownFiles = () =>
      readdirSync(`/tmp/reloaderoo-${process.getuid()}`).filter((name) => name.includes(`-${client.child.pid}_`));
    expect(ownFiles()).toHaveLength(1);
    client.child.kill(signal);
    await expectGone([spare]);
    await expect.poll(ownFiles).toEqual([]);
    expect(where.starts()).toHaveLength(1);
  },
);

async function devWith(setting, flags = []) {
  const where = project(source(), {
    "reloaderoo.toml": `${setting}\n[run]\ncommand = ${JSON.stringify(NODE)}\nargs = ["server.mjs"]`,
  });
  return { where, client: await rawClient(start(["dev", ...flags], where)).initialize() };
}

test("with no setting, a save is answered by the spare, and the log says where the time went", async () => {
  const { where, client } = await devWith("");
  await client.logged(/spare is ready/);
  where.edit({ version: "two" });
  expect(await client.text("version")).toBe("two");
  await client.logged(/from the warm spare.*Server ready in \S+ \(build \S+, stop \S+, start \S+\)/s);
  expect(await client.restart()).toMatch(/It took \S+ \(build \S+, stop \S+, start \S+\)\./);
});

test.each([
  ["warm = false", []],
  ["", ["--no-warm"]],
  ["", ["--no-hooks"]],
])("%s%s keeps the spare's hook out of the server", async (setting, flags) => {
  const { client } = await devWith(setting, flags);
  expect(await client.text("version")).toBe("one");
  expect(readdirSync(privateFolder()).filter((name) => name.startsWith(`warm-${client.child.pid}-`))).toEqual([]);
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
