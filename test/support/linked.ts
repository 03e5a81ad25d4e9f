import { execFileSync } from "node:child_process";
import { environment } from "./command.ts";
import { project, source } from "./project.ts";

const SERVER = source(
  { tools: ["answer"], on: { "tools/call": { content: [{ type: "text", text: "WORD" }] } } },
  { before: 'import { word } from "core";' },
).replace('"WORD"', "word");
export const WORD = 'export const word = "first";\n';

/** Like a bundler, it copies the word into its output, so that building in the wrong order gives an old one. */
const BUILD = `import { mkdirSync, writeFileSync } from "node:fs";
import { word } from "./src/index.js";
mkdirSync("dist", { recursive: true });
writeFileSync("dist/index.js", "export const word = " + JSON.stringify(word) + ";");
`;

const manifest = (name, fields) => JSON.stringify({ name, version: "1.0.0", type: "module", ...fields });

/** The files of a package beside the project. */
export const library = (name, { built = false, code = WORD, dependencies = {} } = {}) => ({
  [`../${name}/src/index.js`]: code,
  [`../${name}/package.json`]: manifest(name, {
    dependencies,
    ...(built ? { main: "dist/index.js", scripts: { build: "node build.js" } } : { main: "src/index.js" }),
  }),
  ...(built && { [`../${name}/build.js`]: BUILD }),
});

/** A server whose `answer` tool gives the word that the package `core` exports. */
export const serverUsing = (dependencies, files) =>
  project(SERVER, { "package.json": manifest("server", { main: "server.mjs", dependencies }), ...files });

export const runIn = (where, dir, [program, ...args]) =>
  execFileSync(program, args, { cwd: where.path(dir), env: environment(where), stdio: "pipe" });
