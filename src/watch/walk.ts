import { lstatSync, type Stats } from "node:fs";
import { sep } from "node:path";
import { attempt } from "../base/attempt.ts";
import { entriesOf, isWithin, realPathOf, statOf } from "../base/folders.ts";
import type { Scope } from "./scope.ts";

interface Visitor {
  /** Called before the folder is read, so that nothing can appear between a watch and the reading. */
  folder?(path: string): void;
  /** Called for unwatched files too, since checking the scope costs more, and for the folders in a listed folder. */
  file(path: string, isLink: boolean): void;
}

const linkStatOf = (path: string) => attempt(() => lstatSync(path, { throwIfNoEntry: false }));

export const isLink = (path: string): boolean => linkStatOf(path)?.isSymbolicLink() ?? false;

/** Visits what `scope` covers beneath `dir`, following links. A folder that only leads there is not listed. */
export function walk(scope: Scope, dir: string, visitor: Visitor, linksFollowed: string[] = []): void {
  const covered = scope.covers(dir);
  const routes = scope.routesFrom(dir);
  if (!covered && !routes) return;
  visitor.folder?.(dir);
  const visit = (path: string, entry: Pick<Stats, "isDirectory" | "isSymbolicLink"> | undefined) => {
    if (!entry) return;
    if (entry.isDirectory()) {
      if (scope.isFollowed(dir)) visitor.file(path, false);
      walk(scope, path, visitor, linksFollowed);
    } else if (!entry.isSymbolicLink()) visitor.file(path, false);
    else if (!statOf(path)?.isDirectory()) visitor.file(path, true);
    else if (scope.covers(path) || scope.routesFrom(path)) {
      const [target, here] = [realPathOf(path), realPathOf(dir)];
      const isCycle = isWithin(target, here) || linksFollowed.includes(target);
      if (!isCycle) walk(scope, path, visitor, [...linksFollowed, target]);
    }
  };
  const prefix = dir.endsWith(sep) ? dir : dir + sep;
  if (covered) for (const entry of entriesOf(dir)) visit(prefix + entry.name, entry);
  else for (const path of routes ?? []) visit(path, linkStatOf(path));
}
