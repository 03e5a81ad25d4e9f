import { posix } from "node:path";
import { stringsIn, table } from "../files.ts";
import type { Folder } from "./folder.ts";

type Emit = { outDir?: string; rootDir?: string; noEmit?: boolean };

const PROJECT_FOLDER = /^\$\{configDir\}/;

/** Where tsc writes, following `extends` through the project's own files. */
export function emitOf(folder: Folder, path = "tsconfig.json", seen: string[] = []): Emit {
  if (seen.includes(path)) return {};
  const config = folder.data(path);
  const { outDir, rootDir, noEmit } = table(config, "compilerOptions");
  const located = (name: string) =>
    posix.join(PROJECT_FOLDER.test(name) ? "." : posix.dirname(path), name.replace(PROJECT_FOLDER, "."), ".");
  const emit: Emit = {};
  for (const base of stringsIn([config.extends].flat()).filter((name) => name.startsWith("."))) {
    Object.assign(emit, emitOf(folder, located(base.endsWith(".json") ? base : `${base}.json`), [...seen, path]));
  }
  if (outDir && typeof outDir === "string") emit.outDir = located(outDir);
  if (rootDir && typeof rootDir === "string") emit.rootDir = located(rootDir);
  if (typeof noEmit === "boolean") emit.noEmit = noEmit;
  return emit;
}
