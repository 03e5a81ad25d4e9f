import { lstatSync, realpathSync, type Stats, statSync } from "node:fs";
import { sep } from "node:path";
import { entriesOf } from "../base/folders.ts";
import { contains, type Scope } from "./scope.ts";

export interface Visitor {
  /** Called before the folder is read, so that nothing can appear between a watch and the reading. */
  folder?(path: string): void;
  /** Whether it counts is left to the visitor, since asking costs more than listing. */
  file(path: string, isLink: boolean): void;
}

export function statOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

export function isLink(path: string): boolean {
  try {
    return lstatSync(path).isSymbolicLink();
  } catch {
    return false;
  }
}

/** Visits what `scope` covers beneath `dir`, following links. Ignored folders are never opened. */
export function walk(scope: Scope, dir: string, visitor: Visitor, linksFollowed: string[] = []): void {
  const covered = scope.covers(dir);
  if (!covered && !scope.leadsToRoot(dir)) return;
  visitor.folder?.(dir);
  const prefix = dir.endsWith(sep) ? dir : dir + sep;
  for (const entry of entriesOf(dir)) {
    const path = prefix + entry.name;
    if (entry.isDirectory()) walk(scope, path, visitor, linksFollowed);
    else if (!entry.isSymbolicLink()) visitor.file(path, false);
    else if (!statOf(path)?.isDirectory()) visitor.file(path, true);
    else if (scope.covers(path) || scope.leadsToRoot(path)) {
      const [target, here] = [realpathSync(path), realpathSync(dir)];
      const isCycle = target === here || contains(target, here) || linksFollowed.includes(target);
      if (!isCycle) walk(scope, path, visitor, [...linksFollowed, target]);
    }
  }
}
