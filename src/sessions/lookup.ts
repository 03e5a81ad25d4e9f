import { existsSync } from "node:fs";
import { dirname, join } from "node:path";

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
