import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Host } from "../base/host.ts";
import { sessionAddress } from "./address.ts";
import { visit } from "./visit.ts";

const PROJECT_MARKS = [
  ".git",
  "reloaderoo.toml",
  "synf.toml",
  "package.json",
  "pyproject.toml",
  "go.mod",
  "Cargo.toml",
];

/** `dir`, and the root of the project that it lies in: a session started there can be reached from beneath it. */
export function foldersToTry(dir: string): string[] {
  for (let folder = dir; dirname(folder) !== folder; folder = dirname(folder)) {
    if (PROJECT_MARKS.some((mark) => existsSync(join(folder, mark)))) return [...new Set([dir, folder])];
  }
  return [dir];
}

/** Runs a command line in the first of the folders that has a session of this name. */
export async function visitFirst(
  folders: string[],
  name: string,
  argv: string[],
  host: Host,
): Promise<number | undefined> {
  for (const folder of folders) {
    const code = await visit(sessionAddress(folder, name), argv, host);
    if (code !== undefined) return code;
  }
  return undefined;
}
