import { posix, resolve } from "node:path";
import { attempt } from "../../base/attempt.ts";
import { isWithin } from "../../base/folders.ts";
import type { JsonObject } from "../../base/record.ts";
import type { LinkedPackage } from "../../config/plan.ts";
import { Folder } from "../detect/folder.ts";
import { buildCommand, USUAL_OUTPUTS } from "../detect/node-plan.ts";
import { emitOf } from "../detect/tsconfig.ts";
import { namedStrings } from "../files.ts";

const TYPESCRIPT_SOURCE = /(?<!\.d)\.[cm]?tsx?$/;
const SOURCE_EXTENSIONS = ["ts", "tsx", "mts", "cts", "js", "jsx", "mjs", "cjs"];

const filesIn = (value: unknown): string[] => {
  if (typeof value === "string") return [posix.normalize(value)];
  return typeof value === "object" && value ? Object.values(value).flatMap(filesIn) : [];
};

/** A folder that is wrongly called an output would hide edits, so one that is in doubt is left out. */
function outputsOf(folder: Folder, { main, module, exports, bin, scripts }: JsonObject): string[] {
  const tsconfig = /\btsc\b[^&;]*\s(?:-p|--project|-b|--build)\s+(\S+\.json)/.exec(
    namedStrings(scripts).build ?? "",
  )?.[1];
  const { outDir, rootDir, noEmit } = attempt(() => emitOf(folder, tsconfig)) ?? {};
  const isBuilt = (top: string, file: string) =>
    USUAL_OUTPUTS.includes(top) ||
    // A file in bin is mostly a launcher that a person wrote.
    (top !== "bin" && folder.first(SOURCE_EXTENSIONS.map((end) => `src/${posix.parse(file).name}.${end}`)));
  const named = filesIn([main, module, exports, bin]).flatMap((file) => {
    const [top = "", inside] = file.split("/");
    return inside && isBuilt(top, file) ? [top] : [];
  });
  const sources = resolve(folder.dir, rootDir ?? "src");
  const holdsSource = (dir: string) =>
    isWithin(resolve(folder.dir, dir), sources) || folder.files(TYPESCRIPT_SOURCE, 1, dir).length > 0;
  return [...new Set([...(outDir && !noEmit ? [outDir] : []), ...named])]
    .filter((dir) => !holdsSource(dir))
    .map((dir) => resolve(folder.dir, dir));
}

/** How the JavaScript package in `dir` is built. */
export function buildOf(dir: string, manifest: JsonObject, env: NodeJS.ProcessEnv): LinkedPackage {
  const folder = new Folder(dir, env);
  const build = buildCommand(folder, manifest);
  return { dir, build, outputs: (build && attempt(() => outputsOf(folder, manifest))) ?? [] };
}
