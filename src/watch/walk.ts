import { lstatSync, realpathSync, type Stats, statSync } from "node:fs";
import { basename, dirname, join, sep } from "node:path";
import { attempt } from "../base/attempt.ts";
import { entriesOf } from "../base/folders.ts";
import { contains, type Scope } from "./scope.ts";

interface Visitor {
  /** Called before the folder is read, so that nothing can appear between a watch and the reading. */
  folder?(path: string): void;
  /** Called for unwatched files too, since checking the scope costs more than listing. */
  file(path: string, isLink: boolean): void;
}

export const statOf = (path: string): Stats | undefined => attempt(() => statSync(path, { throwIfNoEntry: false }));

const linkStatOf = (path: string) => attempt(() => lstatSync(path, { throwIfNoEntry: false }));

export const isLink = (path: string): boolean => linkStatOf(path)?.isSymbolicLink() ?? false;

/** With links resolved, as far as the path exists. */
export function realPathOf(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return dirname(path) === path ? path : join(realPathOf(dirname(path)), basename(path));
  }
}

/** Visits what `scope` covers beneath `dir`, following links. A folder that only leads there is not listed. */
export function walk(scope: Scope, dir: string, visitor: Visitor, linksFollowed: string[] = []): void {
  const covered = scope.covers(dir);
  const routes = scope.routesFrom(dir);
  if (!covered && !routes) return;
  visitor.folder?.(dir);
  const visit = (path: string, entry: Pick<Stats, "isDirectory" | "isSymbolicLink"> | undefined) => {
    if (!entry) return;
    if (entry.isDirectory()) walk(scope, path, visitor, linksFollowed);
    else if (!entry.isSymbolicLink()) visitor.file(path, false);
    else if (!statOf(path)?.isDirectory()) visitor.file(path, true);
    else if (scope.covers(path) || scope.routesFrom(path)) {
      const [target, here] = [realPathOf(path), realPathOf(dir)];
      const isCycle = target === here || contains(target, here) || linksFollowed.includes(target);
      if (!isCycle) walk(scope, path, visitor, [...linksFollowed, target]);
    }
  };
  const prefix = dir.endsWith(sep) ? dir : dir + sep;
  if (covered) for (const entry of entriesOf(dir)) visit(prefix + entry.name, entry);
  else for (const path of routes ?? []) visit(path, linkStatOf(path));
}
