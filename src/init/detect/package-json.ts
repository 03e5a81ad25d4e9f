import { isObject, type JsonObject } from "../../base/record.ts";
import type { Folder } from "./folder.ts";

/** pnpm keeps a lone package's settings in the same file. */
export const isWorkspaceRoot = (folder: Folder, { workspaces }: JsonObject): boolean =>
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
