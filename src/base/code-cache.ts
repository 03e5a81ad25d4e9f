/** Keeps what V8 has compiled of the package for its next start, which is otherwise half spent on compiling. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Script } from "node:vm";
import { attempt } from "./attempt.ts";
import { bun } from "./bun.ts";
import { privateFolder, writePrivateFile } from "./private-folder.ts";

/** By then the start is over, and V8 has not yet dropped the code that only the start uses. */
const SAVE_AFTER_MS = 3000;

/** The package's `main.js`, which scripts/pack-chunks.ts writes. */
interface Loader {
  /** Changes with the content of any chunk. */
  build: string;
  compile(chunk: string, create: (cachedData?: Buffer) => Script): Script;
}

/** Each command has a cache of its own, since V8 compiles only the functions that have run. */
export function cacheCompiledCode(firstWord = ""): void {
  const loader = (globalThis as { reloaderooLoader?: Loader }).reloaderooLoader;
  const root = loader && !bun && !process.versions.deno && attempt(privateFolder);
  if (!root) return;
  const folder = join(root, `code-${loader.build}-${process.version}`, `for${/^-*[a-z]*/.exec(firstWord)}`);
  const unsaved: [path: string, script: Script][] = [];
  loader.compile = (chunk, create) => {
    const path = join(folder, chunk);
    const script = create(attempt(() => readFileSync(path)));
    if (script.cachedDataRejected !== false) unsaved.push([path, script]);
    return script;
  };
  const save = () => {
    for (const [path, script] of unsaved.splice(0)) attempt(() => writePrivateFile(path, script.createCachedData()));
  };
  setTimeout(save, SAVE_AFTER_MS).unref();
  process.on("exit", save);
}
