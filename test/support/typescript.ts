import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { project, REPOSITORY, source } from "./project.ts";

export const tsconfig = (options = {}, rest = {}) =>
  JSON.stringify({
    compilerOptions: {
      ...{ target: "es2020", module: "node16", lib: ["es5"], types: [], strict: true, skipLibCheck: true },
      ...{ rootDir: "src", outDir: "dist", sourceMap: true, ...options },
    },
    include: ["src"],
    ...rest,
  });

export const config = (build = 'command = "npm"\nargs = ["run", "build"]') =>
  `[build]\n${build}\n[run]\ncommand = "node"\nargs = ["server.mjs"]\n`;

export const manifest = (scripts) => JSON.stringify({ name: "sample", version: "1.0.0", type: "module", scripts });

/** A project that `script` builds with its own TypeScript. The server's `version` tool gives the word in src/word.ts. */
export function typescriptProject({ version = "5.9", script = "tsc", files = {} } = {}) {
  const server = source({ version: "WORD" }, { before: 'import { word } from "./dist/word.js";' });
  const where = project(server.replace('"WORD"', "word"), {
    "package.json": manifest({ build: script }),
    "reloaderoo.toml": config(),
    "tsconfig.json": tsconfig(),
    "src/word.ts": 'export const word: string = "one";\n',
    ...files,
  });
  mkdirSync(where.path("node_modules/.bin"), { recursive: true });
  symlinkSync(join(REPOSITORY, `node_modules/typescript-${version}`), where.path("node_modules/typescript"));
  symlinkSync("../typescript/bin/tsc", where.path("node_modules/.bin/tsc"));
  return Object.assign(where, {
    say: (word) => where.write("src/word.ts", `export const word: string = "${word}";\n`),
  });
}

/** The content of each file that a build may have written. */
export function outputsOf({ dir }) {
  const names = ["dist", "lib"]
    .filter((folder) => existsSync(join(dir, folder)))
    .flatMap((folder) => readdirSync(join(dir, folder), { recursive: true }).map((name) => join(folder, name)));
  return Object.fromEntries(
    [...names, ...readdirSync(dir).filter((name) => name.endsWith(".tsbuildinfo"))]
      .filter((name) => statSync(join(dir, name)).isFile())
      .map((name) => [name, readFileSync(join(dir, name), "latin1")]),
  );
}

/** The process ids of the resident compilers that a reloaderoo has. */
export const compilersOf = ({ child }) =>
  execFileSync("ps", ["-A", "-ww", "-o", "pid=,ppid=,args="], { encoding: "utf8" })
    .split("\n")
    .map((line) => line.trim().split(/\s+/))
    .filter(([, parent, ...args]) => Number(parent) === child.pid && args.join(" ").includes("tsc-resident"))
    .map(([pid]) => Number(pid));
