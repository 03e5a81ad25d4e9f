import { spawnSync } from "node:child_process";
import { existsSync, renameSync, rmSync, statSync, symlinkSync, utimesSync } from "node:fs";
import { delimiter, join } from "node:path";
import { describe, expect, test } from "vitest";
import { run, textOf } from "./support/command.ts";
import { dev } from "./support/dev.ts";
import { expectGone, REPOSITORY } from "./support/project.ts";
import { compilersOf, config, outputsOf, tsconfig, typescriptProject } from "./support/typescript.ts";

const VERSIONS = ["4.9", "5.9", "6"];
const FILES = {
  "src/sum.ts": "export function sum(a: number, b: number) { return a + b; }\nexport const enum Level { Low = 1 }\n",
  "src/all.ts": 'export * from "./sum.js";\n',
  "src/box.ts": "export class Box { private held = 1; }\n",
  "src/pick.ts": 'export const pick = (is: boolean) => (is ? "left" : "right");\n',
  "src/use.ts": `import { Level, sum } from "./all.js";
import { Box } from "./box.js";
import { size } from "dep";
export const total: number = sum(Level.Low, size) + new Box()["held"] * SCALE;
`,
  "src/known.ts": "// @ts-expect-error\nexport const known: number = '1';\n",
  "src/ping.ts": 'import { pong } from "./pong.js";\nexport function ping() { return 1 + 1; }\nvoid pong;\n',
  "src/pong.ts": 'import { ping } from "./ping.js";\nexport function pong() { return ping(); }\n',
  "src/globals.ts": "export {};\ndeclare global { const SCALE: number; }\n",
  "node_modules/dep/package.json": '{ "name": "dep", "version": "1.0.0", "types": "index.d.ts" }',
  "node_modules/dep/index.d.ts": "export const size: number;\n",
  "node_modules/dep/other.d.ts": "export const size: boolean;\n",
};

const replace = (name, from, to) => (where) => {
  expect(where.read(name)).toContain(from);
  where.write(name, where.read(name).replace(from, to));
};
const thereAndBack = (title, name, from, to) => [
  [title, replace(name, from, to), "fails"],
  [`${title}, undone`, replace(name, to, from)],
];

const EDITS = [
  ["nothing", () => {}],
  ["a function's body", replace("src/sum.ts", "a + b", "b + a")],
  ["a file that nothing imports", replace("src/use.ts", "* SCALE", "/ SCALE")],
  ["a const enum behind a re-export", replace("src/sum.ts", "Low = 1", "Low = 2")],
  ["the order of another file's union", replace("src/box.ts", "export", 'const _first = "right";\nexport')],
  ...thereAndBack("a type error in another file", "src/sum.ts", "b + a", "[b, a]"),
  ...thereAndBack("a type error in a body", "src/sum.ts", "return b", "a.nothing; return b"),
  ...thereAndBack("a type error where nothing imports it", "src/use.ts", "total: number", "total: string"),
  ...thereAndBack("an error that is no longer there to expect", "src/known.ts", "number = '1'", "string = '1'"),
  ...thereAndBack("a type that comes to depend on itself", "src/ping.ts", "return 1 + 1", "return pong()"),
  ...thereAndBack("a private member's type", "src/box.ts", "held = 1", 'held = "1"'),
  ...thereAndBack("a global's type", "src/globals.ts", "number", "string"),
  ...thereAndBack("a syntax error", "src/pick.ts", "=>", "= >"),
  ["an added file", (where) => where.write("src/more/added.ts", "export const added = 1;\n")],
  ["a renamed file", (where) => renameSync(where.path("src/more/added.ts"), where.path("src/more/moved.ts"))],
  ["a deleted file that is imported", (where) => rmSync(where.path("src/all.ts")), "fails"],
  ["that file again", (where) => where.write("src/all.ts", FILES["src/all.ts"])],
  ["a removed output", (where) => rmSync(where.path("dist/sum.js"))],
  ["an altered output", (where) => where.write("dist/use.js", "altered")],
  ["the tsconfig", replace("tsconfig.json", '"es2020"', '"es2015","emitBOM":true')],
  ["a body under the new tsconfig", replace("src/sum.ts", "b + a", "a ** b")],
  ["a dependency's entry", replace("node_modules/dep/package.json", "index.d.ts", "other.d.ts"), "fails in tsc"],
  ["a dependency's types", replace("node_modules/dep/other.d.ts", "boolean", "1 | 2")],
];

/** `restart_server` builds once, whatever has changed, and nothing is watched, so both copies see the same builds. */
const UNWATCHED = `${config()}[watch]\ndefault_paths = ["server.mjs"]\n`;

async function expectSameAsByHand(version, script, files, edits) {
  const make = () =>
    typescriptProject({ version, script, files: { ...FILES, "reloaderoo.toml": UNWATCHED, ...files } });
  const [ours, theirs] = [make(), make()];
  const env = { ...process.env, PATH: theirs.path("node_modules/.bin") + delimiter + process.env.PATH };
  const byHand = () => spawnSync(script, { shell: true, cwd: theirs.dir, env, encoding: "utf8" });
  expect(byHand().stdout).toBe("");
  const client = await dev(ours);
  expect(await client.text("version")).toBe("one");
  const compilers = compilersOf(client);
  expect(compilers).toHaveLength(1);
  for (const [title, edit, fails] of edits) {
    // By hand first, which leaves the compiler the idle time that it has between a person's saves.
    edit(theirs);
    const { status, stdout } = byHand();
    edit(ours);
    const result = await client.call("restart_server");
    // `tsc -b` does not look at installed packages.
    if (!script.includes("-b")) expect(status !== 0, title).toBe(Boolean(fails));
    expect(result.isError ?? false, `${title}: ${textOf(result)}`).toBe(status !== 0);
    if (status !== 0) {
      const [, code, printed] = /exited with code (\d+)\.\s+(.*?)\n\n/s.exec(textOf(result));
      expect([Number(code), printed], title).toEqual([status, stdout.trim()]);
    }
    expect(outputsOf(ours), title).toEqual(outputsOf(theirs));
  }
  expect(compilersOf(client)).toEqual(compilers);
}

describe.skipIf(process.platform === "win32")("the resident compiler", () => {
  describe.each(VERSIONS)("on TypeScript %s", { timeout: 240_000 }, (version) => {
    test("tsc gives the same files, verdict and messages as by hand", () =>
      expectSameAsByHand(version, "tsc", {}, EDITS));

    test("so does tsc -p, with declarations", () => {
      const files = { "build.json": '{ "extends": "./tsconfig.json", "compilerOptions": { "declaration": true } }' };
      return expectSameAsByHand(version, "tsc -p build.json", files, EDITS);
    });

    test("so does tsc -b, with a referenced project and its build info", () => {
      const files = {
        "tsconfig.json": tsconfig({ incremental: true }, { references: [{ path: "lib" }] }),
        "lib/tsconfig.json": tsconfig({ composite: true }),
        "lib/src/base.ts": "export const base = 1;\n",
        "src/top.ts": 'import { base } from "../lib/src/base.js";\nexport const top: number = base;\n',
      };
      const edits = [...thereAndBack("the referenced project", "lib/src/base.ts", "1", '"1"'), ...EDITS];
      return expectSameAsByHand(version, "tsc -b", files, edits);
    });
  });

  test("follows a constant into another file's enum, and a change in how a module is imported", () => {
    const files = {
      "src/step.ts": "export const step = 1 + 1;\n",
      "src/steps.ts": 'import { step } from "./step.js";\nexport enum Steps { First = step }\n',
      "src/dual.cts": 'export const load = async () => (await import("dual")).kind.length;\n',
      "node_modules/dual/package.json": '{ "exports": { "import": "./a.mjs", "require": "./a.cjs" } }',
      "node_modules/dual/a.d.mts": "export const kind: string;\n",
      "node_modules/dual/a.d.cts": "export const kind: number;\n",
      "tsconfig.json": tsconfig({ lib: ["es2015"] }),
    };
    const required = 'import dual = require("dual");\nexport const load = async () => dual.kind.length;\n';
    return expectSameAsByHand("5.9", "tsc", files, [
      ["nothing", () => {}],
      ["the constant", replace("src/step.ts", "1 + 1", "1 + 2")],
      ["the constant again", replace("src/step.ts", "1 + 2", "1 + 3")],
      ["the import", (where) => where.write("src/dual.cts", required), "fails"],
    ]);
  });

  test("keeps reporting an unused private member that a later file reaches by its name", () =>
    expectSameAsByHand("5.9", "tsc", { "src/ping.ts": "export function ping() {}" }, [
      ["the option", replace("tsconfig.json", '"strict"', '"noUnusedLocals":true,"strict"'), "fails"],
      ["nothing", () => {}, "fails"],
    ]));

  test("ends after 15 idle minutes, and builds go on", async () => {
    const clock = `const real = setTimeout;
      globalThis.setTimeout = (action, ms, ...rest) => {
        process.on("SIGUSR2", ms === 15 * 60_000 ? action : () => {}).setMaxListeners(0);
        return real(action, ms, ...rest);
      };`;
    const where = typescriptProject({ files: { "../clock.cjs": clock } });
    Object.assign(where.env, { NODE_OPTIONS: `--require "${where.path("../clock.cjs")}"` });
    const client = await dev(where);
    await client.call("version");
    const [first] = compilersOf(client);
    process.kill(first, "SIGUSR2");
    await expectGone([first]);
    where.say("two");
    expect(await client.text("version")).toBe("two");
  });

  test.each(VERSIONS)("on %s writes only what a save changed, and survives a save during a build", async (version) => {
    const where = typescriptProject({ version, script: "tsc && chmod 755 dist/word.js", files: FILES });
    const client = await dev(where);
    await client.call("version");
    const [compilers, written] = [compilersOf(client), statSync(where.path("dist/sum.js")).mtimeMs];
    where.say("two");
    expect(await client.text("version")).toBe("two");
    expect(client.stderr.match(/Reloading/g)).toHaveLength(1);
    expect(statSync(where.path("dist/sum.js")).mtimeMs).toBe(written);

    process.kill(compilers[0], "SIGSTOP");
    where.say("three");
    const held = client.text("version");
    await expect.poll(() => client.stderr.match(/Reloading/g)).toHaveLength(2);
    where.say("four");
    const later = client.text("version");
    process.kill(compilers[0], "SIGCONT");
    expect([await held, await later, compilersOf(client)]).toEqual(["four", "four", compilers]);
  });

  test("sees an edit that keeps the file's size and time, and puts back what an earlier step removed", async () => {
    const where = typescriptProject({ script: "rm -rf dist && tsc", files: FILES });
    utimesSync(where.path("src/word.ts"), 1000, 1000);
    const client = await dev(where);
    await client.call("version");
    const names = Object.keys(outputsOf(where));
    where.say("two");
    utimesSync(where.path("src/word.ts"), 1000, 1000);
    await client.restart();
    expect([await client.text("version"), Object.keys(outputsOf(where))]).toEqual(["two", names]);
  });

  test("that dies in a build leaves it to an ordinary tsc, and is replaced", async () => {
    const where = typescriptProject();
    const client = await dev(where);
    await client.call("version");
    const [first] = compilersOf(client);
    process.kill(first, "SIGSTOP");
    where.say("two");
    const held = client.text("version");
    await client.logged(/Reloading/);
    process.kill(first, "SIGKILL");
    expect(await held).toBe("two");
    where.say("three");
    expect(await client.text("version")).toBe("three");
    expect(compilersOf(client)).toHaveLength(1);
  });

  test("gives way to a newly installed TypeScript", async () => {
    const where = typescriptProject({
      version: "4.9",
      files: { "src/new.ts": "export const id = <const T>(x: T) => x;" },
    });
    const client = await dev(where);
    expect(await client.text("version")).toContain("src/new.ts(1,");
    rmSync(where.path("node_modules/typescript"));
    symlinkSync(join(REPOSITORY, "node_modules/typescript-5.9"), where.path("node_modules/typescript"));
    await client.restart();
    expect([await client.text("version"), compilersOf(client).length]).toEqual(["one", 1]);
  });

  test.each(["SIGTERM", "SIGKILL"])("ends with us on %s", async (signal) => {
    const client = await dev(typescriptProject());
    await client.call("version");
    const compilers = compilersOf(client);
    expect(compilers).toHaveLength(1);
    client.child.kill(signal);
    await expectGone(compilers);
  });

  test.each([
    [
      "resident = false",
      { files: { "reloaderoo.toml": config('command = "npm"\nargs = ["run", "build"]\nresident = false') } },
    ],
    ["a flag that it cannot match", { script: "tsc --diagnostics" }],
    ["such an option in the tsconfig", { files: { "tsconfig.json": tsconfig({ diagnostics: true }) } }],
    ["shell syntax", { script: "tsc || exit 1" }],
  ])("is not used with %s", async (_, options) => {
    const where = typescriptProject(options);
    const client = await dev(where);
    await client.call("version");
    where.say("two");
    expect([await client.text("version"), compilersOf(client)]).toEqual(["two", []]);
  });

  test("is not started by a one-shot command, but is after a skipped build, and then writes nothing", async () => {
    const spy = 'if (/tsc-resident/.test(process.argv[1])) require("fs").writeFileSync(__dirname + "/resident", "");';
    const where = typescriptProject({ files: { "../spy.cjs": spy } });
    Object.assign(where.env, { NODE_OPTIONS: `--require "${where.path("../spy.cjs")}"` });
    expect((await run(["inspect", "ping"], where)).code).toBe(0);
    expect(existsSync(where.path("../resident"))).toBe(false);
    const written = statSync(where.path("dist/word.js.map")).mtimeMs;
    const client = await dev(where);
    await client.logged(/so it is skipped/);
    await expect.poll(() => existsSync(where.path("../resident"))).toBe(true);
    await client.restart();
    expect(statSync(where.path("dist/word.js.map")).mtimeMs).toBe(written);
    where.say("two");
    expect(await client.text("version")).toBe("two");
  });
});
