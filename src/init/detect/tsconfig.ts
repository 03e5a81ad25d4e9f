import { posix } from "node:path";
import * as v from "valibot";
import { type Folder, lenient } from "./folder.ts";

const Emit = v.object({ outDir: lenient(v.string()), rootDir: lenient(v.string()), noEmit: lenient(v.boolean()) });
type Emit = Partial<v.InferOutput<typeof Emit>>;

const TsConfig = v.object({
  extends: lenient(v.union([v.string(), v.array(v.string())])),
  compilerOptions: lenient(Emit),
});
const PROJECT_FOLDER = /^\$\{configDir\}/;

/** Where tsc writes, following `extends` through the project's own files. */
export function emitOf(folder: Folder, path = "tsconfig.json", seen: string[] = []): Emit {
  if (seen.includes(path)) return {};
  const { extends: bases = [], compilerOptions: own } = folder.json(path, TsConfig);
  const located = (name: string) =>
    posix.join(PROJECT_FOLDER.test(name) ? "." : posix.dirname(path), name.replace(PROJECT_FOLDER, "."), ".");
  const emit: Emit = {};
  for (const base of [bases].flat().filter((name) => name.startsWith("."))) {
    Object.assign(emit, emitOf(folder, located(base.endsWith(".json") ? base : `${base}.json`), [...seen, path]));
  }
  if (own?.outDir) emit.outDir = located(own.outDir);
  if (own?.rootDir) emit.rootDir = located(own.rootDir);
  if (own?.noEmit !== undefined) emit.noEmit = own.noEmit;
  return emit;
}
