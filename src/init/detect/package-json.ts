import * as v from "valibot";
import { isObject } from "../../base/record.ts";
import { type Folder, lenient } from "./folder.ts";

const strings = lenient(v.record(v.string(), v.string()));

export const PackageJson = v.object({
  name: lenient(v.string()),
  packageManager: lenient(v.string()),
  bin: lenient(v.union([v.string(), v.record(v.string(), v.string())])),
  main: lenient(v.string()),
  module: lenient(v.string()),
  exports: v.optional(v.unknown()),
  workspaces: v.optional(v.unknown()),
  scripts: lenient(v.record(v.string(), lenient(v.string()))),
  dependencies: strings,
  devDependencies: strings,
});
export type PackageJson = v.InferOutput<typeof PackageJson>;

/** pnpm keeps a lone package's settings in the same file. */
export const isWorkspaceRoot = (folder: Folder, { workspaces }: PackageJson): boolean =>
  Boolean(workspaces) || /^packages:/m.test(folder.text("pnpm-workspace.yaml"));

export const TYPESCRIPT_FILE = /\.[cm]?tsx?$/;

/** The TypeScript file that `file` is, or is compiled from. */
export function sourceOf(folder: Folder, file: string): string | undefined {
  const path = file.replace(/\.([cm]?)js$/, ".$1ts");
  const inside = path.slice(path.indexOf("/") + 1);
  return TYPESCRIPT_FILE.test(path) ? folder.first([path, `src/${inside}`, inside]) : undefined;
}

export function exportedFile(exports: unknown): string | undefined {
  if (typeof exports === "string") return exports;
  if (!isObject(exports)) return undefined;
  return [".", "node", "import", "default", "require"].map((key) => exportedFile(exports[key])).find(Boolean);
}
