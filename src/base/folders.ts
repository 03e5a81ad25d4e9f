import { type Dirent, readdirSync, readlinkSync, realpathSync, type Stats, statSync } from "node:fs";
import { basename, dirname, join, resolve, sep } from "node:path";
import { attempt } from "./attempt.ts";

/** As many as Linux follows. */
const MAX_LINKS = 40;

/** Empty for a folder that is missing or unreadable. */
export const entriesOf = (folder: string): Dirent[] =>
  attempt(() => readdirSync(folder, { withFileTypes: true })) ?? [];

export const statOf = (path: string): Stats | undefined => attempt(() => statSync(path, { throwIfNoEntry: false }));

export const foldersUpFrom = (folder: string): string[] =>
  dirname(folder) === folder ? [folder] : [folder, ...foldersUpFrom(dirname(folder))];

/** Whether `path` lies beneath `dir`. Both must be normalised. */
export const contains = (dir: string, path: string): boolean =>
  path.startsWith(dir) && (path[dir.length] === sep || (dir.endsWith(sep) && path !== dir));

export const isWithin = (dir: string, path: string): boolean => dir === path || contains(dir, path);

/** Where `path` leads, even if that has been deleted or is yet to be made. */
export function realPathOf(path: string, links = 0): string {
  const real = attempt(() => realpathSync.native(path));
  if (real || dirname(path) === path) return real ?? path;
  const parent = realPathOf(dirname(path), links);
  const target = links < MAX_LINKS && attempt(() => readlinkSync(path));
  return target ? realPathOf(resolve(parent, target), links + 1) : join(parent, basename(path));
}
