import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { environment, run } from "../support/command.ts";
import { expectEditLoop } from "../support/init.ts";
import { runIn } from "../support/linked.ts";
import { project, source } from "../support/project.ts";
import { config, manifest } from "../support/typescript.ts";

const SERVER = source(
  { tools: ["answer"], on: { "tools/call": { content: [{ type: "text", text: "WORD" }] } } },
  { before: 'const word = "first";' },
).replace('"WORD"', "word");

/** Stands in for the compiler, which an offline install cannot have. What is tested is how its program is found. */
const COMPILER = {
  "../typescript/package.json": JSON.stringify({ name: "typescript", version: "5.0.0", bin: { tsc: "tsc.js" } }),
  "../typescript/tsc.js": '#!/usr/bin/env node\nrequire("node:fs").cpSync("src/index.ts", "lib/index.js");',
};
const YARN = "pnpEnableEsmLoader: true\nglobalFolder: ../yarn\nenableNetwork: false\nenableTelemetry: false\n";

test.each([
  ["pnpm", {}, ["pnpm", "install", "--offline", "--no-frozen-lockfile", "--store-dir", "../store"]],
  ["Yarn's Plug'n'Play", { ".yarnrc.yml": YARN, "yarn.lock": "" }, ["yarn", "install", "--no-immutable"]],
])("with %s and no build script, the installed compiler builds each edit", async (_, files, install) => {
  const where = project(null, {
    ...COMPILER,
    ...files,
    "package.json": JSON.stringify({
      type: "module",
      main: "lib/index.js",
      devDependencies: { typescript: "file:../typescript" },
    }),
    "tsconfig.json": JSON.stringify({ compilerOptions: { outDir: "lib" } }),
    "src/index.ts": SERVER,
  });
  runIn(where, ".", install);
  await expectEditLoop(where, { file: "src/index.ts", broken: "const = ;", complaint: /SyntaxError/ });
  expect(where.read("reloaderoo.toml")).not.toContain("npx");
});

test("a pnpm script runs without pnpm, with the steps and variables that pnpm gives it", async () => {
  const where = project(source(), {
    "package.json": manifest({ prebuild: "node note.cjs", build: "pnpm run inner", inner: "node note.cjs" }),
    "reloaderoo.toml": config('command = "pnpm"\nargs = ["run", "build"]'),
    "note.cjs": `const own = Object.entries(process.env).filter(([name]) => /^(p?npm_|PATH$|INIT_CWD$)/i.test(name));
      require("fs").appendFileSync("../notes", JSON.stringify(own.sort()) + "\\n");`,
  });
  const byHand = spawnSync("pnpm", ["run", "build"], { cwd: where.dir, env: environment(where), encoding: "utf8" });
  expect(byHand.stdout).toContain("> sample@1.0.0 inner");
  const expected = where.read("../notes");
  where.write("../notes", "");
  const { code, stderr } = await run(["inspect", "ping"], where);
  expect([code, where.read("../notes")]).toEqual([0, expected]);
  expect(stderr).not.toContain("> sample@1.0.0");
});
