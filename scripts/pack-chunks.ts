// Joins pkgroll's chunks into one file, which main.js opens as it starts, and reads and compiles a chunk at a time.
// A process that imported them from disk would lose the ones it had not needed yet when the package is upgraded.
import { createHash } from "node:crypto";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { Script } from "node:vm";
import { transformWithEsbuild } from "vite";

/** Only libraries make a chunk this large. Those are minified, and our own code stays readable in a stack trace. */
const LIBRARY_CHARS = 200_000;

const IMPORT = /^import (?:(?:([\w$]+)(?:, )?)?(?:\{ (.*) \})? from )?'([^']+)';$/gm;
const NAMESPACE_IMPORT = /^import \* as ([\w$]+) from '([^']+)';$/gm;
const LAZY_IMPORT = /\bimport\('([^']+)'\)/g;
const REEXPORT = /^export \{ (.*) \} from '([^']+)';$/gm;
const EXPORT = /^export \{ (.*) \};$/m;

const names = readdirSync("dist").filter((name) => name.endsWith(".js"));
const sources = new Map(names.map((name) => [`./${name}`, readFileSync(`dist/${name}`, "utf8")]));

function load(specifier: string): string {
  // Some bundled packages import "path" for "node:path", which Deno 2.8 refuses.
  if (isBuiltin(specifier)) return `$load('${specifier.replace(/^(node:)?/, "node:")}')`;
  if (sources.has(specifier)) return `$load('${specifier}')`;
  throw new Error(`${specifier} is imported, but is neither bundled nor built in.`);
}

/** Functions that await each other cannot form a cycle as modules can. */
const acyclic = new Set<string>();
function refuseCycles(name: string, path: string[]): void {
  if (path.includes(name)) throw new Error(`Chunks import each other: ${[...path, name].join(" -> ")}`);
  if (acyclic.has(name)) return;
  for (const match of sources.get(name)?.matchAll(IMPORT) ?? []) refuseCycles(match[3] as string, [...path, name]);
  acyclic.add(name);
}

function exported(list: string, source: string): string {
  const variables = new Set([...source.matchAll(/^let ([\w$]+)/gm)].map(([, name]) => name));
  const entries = list.split(", ").map((entry) => {
    const [local, name = local] = entry.split(" as ");
    if (variables.has(local)) throw new Error(`${local} is an exported variable, whose importers would get a copy.`);
    return `${name}: ${local}`;
  });
  const passedOn = [...source.matchAll(REEXPORT)].flatMap(([, others = "", specifier = ""]) =>
    others.split(", ").map((entry) => {
      const [theirs, name = theirs] = entry.split(" as ");
      return `${name}: (await ${load(specifier)}).${theirs}`;
    }),
  );
  return `return { ${[...entries, ...passedOn].join(", ")} };`;
}

function asFunction(name: string, source: string): string {
  const body = source
    .replace(/^#!.*/, "")
    // consola looks for this, which only bundlers for browsers define.
    .replaceAll("import.meta.env", "undefined")
    .replace(IMPORT, (_, whole: string | undefined, list: string | undefined, specifier: string) => {
      const bindings = [whole && `default: ${whole}`, list?.replaceAll(" as ", ": ")].filter(Boolean);
      if (bindings.length > 0) return `const { ${bindings.join(", ")} } = await ${load(specifier)};`;
      // Rollup repeats the built-in modules of a chunk's imports, which takes time and does nothing.
      return isBuiltin(specifier) ? "" : `await ${load(specifier)};`;
    })
    .replace(NAMESPACE_IMPORT, (_, local: string, specifier: string) => `const ${local} = await ${load(specifier)};`)
    .replace(LAZY_IMPORT, (_, specifier: string) => load(specifier))
    .replace(REEXPORT, "")
    .replace(EXPORT, (_, list: string) => exported(list, source));
  const text = `// ${name}\n(async ($load) => { "use strict";\n${body}\n});\n`;
  // Module syntax of any other form fails here.
  new Script(text, { filename: name });
  return text;
}

async function minified(name: string, text: string): Promise<string> {
  // Not the syntax: the function would be dropped as unused.
  const { code } = await transformWithEsbuild(text, name, { minifyWhitespace: true, minifyIdentifiers: true });
  return `// ${name}\n${code}`;
}

const index: Record<string, [start: number, end: number, line: number]> = {};
let [packed, start, line] = ["", 0, 0];
for (const [name, source] of sources) {
  refuseCycles(name, []);
  const readable = asFunction(name, source);
  const text = source.length > LIBRARY_CHARS ? await minified(name, readable) : readable;
  const end = start + Buffer.byteLength(text);
  index[name] = [start, end, line];
  [packed, start, line] = [packed + text, end, line + text.split("\n").length - 1];
}

const build = createHash("sha256").update(packed).digest("hex").slice(0, 16);
const file = `chunks-${build}.js`;
for (const name of names) rmSync(`dist/${name}`);
writeFileSync(`dist/${file}`, packed);
// Starting Node's loader of ES modules would be a fifth of a short command's time.
writeFileSync("dist/package.json", '{ "type": "commonjs" }\n');
writeFileSync(
  "dist/main.js",
  `#!/usr/bin/env node
const { openSync, readSync } = require("node:fs");
const { Script } = require("node:vm");

const INDEX = ${JSON.stringify(index)};
const filename = require("node:path").join(__dirname, "${file}");
const chunks = openSync(filename, "r");
const loaded = new Map();
const loader = (globalThis.reloaderooLoader = { build: "${build}", compile: (_, create) => create() });

async function evaluate(name) {
  if (!INDEX[name]) return { __proto__: require(name), default: require(name) };
  const [start, end, lineOffset] = INDEX[name];
  const source = Buffer.allocUnsafe(end - start);
  readSync(chunks, source, 0, source.length, start);
  const create = (cachedData) => new Script(source.toString(), { filename, lineOffset, cachedData });
  return loader.compile(name, create).runInThisContext()(load);
}

function load(name) {
  if (!loaded.has(name)) loaded.set(name, evaluate(name));
  return loaded.get(name);
}

// The program ends by process.exit. To run out of work before that is a failure.
process.exitCode = 1;
load("./main.js");
`,
  { mode: 0o755 },
);
