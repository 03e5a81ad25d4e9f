import { spawnSync } from "node:child_process";
import { rmSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { environment, run } from "./support/command.ts";
import { dev } from "./support/dev.ts";
import { project, source } from "./support/project.ts";
import { config, manifest } from "./support/typescript.ts";

/** Notes its arguments, folder and variables, and whether npm is among its parents. */
const NOTE = `const { execSync } = require("child_process");
const underNpm = (pid) => {
  const [parent, name] = execSync("ps -o ppid=,args= -p " + pid).toString().trim().split(/\\s+/);
  return name === "npm" || (pid !== Number(process.env.TEST_PID) && underNpm(Number(parent)));
};
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(RELOADEROO_|NODE_OPTIONS$|_$|SHLVL$)/.test(name)));
const note = { args: process.argv.slice(2), cwd: process.cwd(), env, underNpm: underNpm(process.ppid) };
require("fs").appendFileSync(__dirname + "/../notes", JSON.stringify(note) + "\\n");`;

function scripted(scripts, files = {}) {
  const where = project(source(), {
    "package.json": manifest(scripts),
    "reloaderoo.toml": config(),
    "note.cjs": NOTE,
    "sub/file": "",
    ...files,
  });
  Object.assign(where.env, { TEST_PID: String(process.pid) });
  const takeNotes = () => {
    const lines = where.read("../notes").trim().split("\n");
    rmSync(where.path("../notes"));
    return lines.map((line) => JSON.parse(line));
  };
  return Object.assign(where, { takeNotes });
}

describe.skipIf(process.platform === "win32")("a package's build script", () => {
  test.each([
    [
      "pre, post and nested scripts",
      {
        prebuild: "node note.cjs pre",
        build: `A=1 node note.cjs 'a && b' "c d" *.cjs && npm run inner&&node note.cjs last`,
        inner: "node note.cjs inner",
        postinner: "node note.cjs after",
        postbuild: "node note.cjs post",
      },
      {},
      false,
    ],
    ["a change of folder", { build: "cd sub && node ../note.cjs" }, {}, false],
    ["shell syntax", { build: "export B=2 && false || node note.cjs $npm_package_name" }, {}, false],
    ["ignore-scripts", { prebuild: "exit 1", build: "node note.cjs" }, { ".npmrc": "ignore-scripts=true" }, false],
    ["its own shell", { build: "node note.cjs" }, { ".npmrc": "script-shell=/bin/bash" }, true],
    ["a flag of npm's", { build: "npm run inner --prefix .", inner: "node note.cjs" }, {}, true],
  ])("with %s runs as it does under npm", async (_, scripts, files, underNpm) => {
    const where = scripted(scripts, files);
    expect(spawnSync("npm", ["run", "build"], { cwd: where.dir, env: environment(where) }).status).toBe(0);
    const expected = where.takeNotes().map((note) => ({ ...note, underNpm }));
    const { code, stderr } = await run(["inspect", "ping"], where);
    expect(code, stderr).toBe(0);
    expect(where.takeNotes()).toEqual(expected);
  });

  test("stops at the step that fails, with its exit code", async () => {
    const failing = `node note.cjs && node -e "console.log('oops'); process.exit(7)" && node note.cjs`;
    const where = scripted({ build: failing, postbuild: "node note.cjs" });
    const { stderr } = await run(["inspect", "ping", "--quiet"], where);
    expect(stderr).toMatch(/`npm run build` exited with code 7.*oops/s);
    expect(where.takeNotes()).toHaveLength(1);
  });

  test("that is missing fails with npm's message", async () => {
    expect((await run(["inspect", "ping"], scripted({}))).stderr).toMatch(/Missing script/);
  });

  test("is read again when it is edited", async () => {
    const where = scripted({ build: "node note.cjs one" });
    const client = await dev(where);
    await client.call("version");
    where.write("package.json", manifest({ build: "node note.cjs two" }));
    await client.call("version");
    expect(where.takeNotes().map(({ args }) => args[0])).toEqual(["one", "two"]);
  });
});
