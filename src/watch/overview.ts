import { basename, join, relative } from "node:path";
import { entriesOf } from "../base/folders.ts";
import { plural } from "../base/text.ts";
import { slashed } from "./git-ignores.ts";
import { effectOf } from "./rules.ts";
import { Scope } from "./scope.ts";
import type { WatchSettings } from "./settings.ts";
import { walk } from "./walk.ts";

const MAX_NAMES = 12;

/** Files by name, or by their top folder where it has several. */
function summarise(paths: string[]): string {
  const groups = new Map<string, string[]>();
  for (const path of paths.sort()) {
    const top = /^(\.\.\/)*[^/]*/.exec(path)?.[0] as string;
    if (!groups.get(top)?.push(path)) groups.set(top, [path]);
  }
  const names = [...groups].flatMap(([top, files]) =>
    files.length <= 3 ? files : `${top}/ (${plural(files.length, "file")})`,
  );
  const rest = names.length - MAX_NAMES;
  return names.slice(0, MAX_NAMES).join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}

/** What a change of each file would do, for `--dry-run`. */
export function overview(settings: WatchSettings, isHooked: boolean): [label: string, files: string][] {
  const scope = new Scope(settings);
  const [now, beforeCall, ifRead] = [
    "Reloads at once",
    "Reloads before the next call",
    "Reloads if the server read it",
  ];
  const rows = new Map<string, string[]>([now, beforeCall, ifRead].map((label) => [label, []]));
  const add = (label: string, path: string, suffix = "") => {
    const name = slashed(relative(settings.dir, path)) + suffix;
    if (!rows.get(label)?.push(name)) rows.set(label, [name]);
  };
  const addExcluded = (path: string, isDirectory: boolean) => {
    const reason = scope.exclusion(path, isDirectory) ?? "not named";
    const isFinal = !isHooked || reason === "ignored" || reason === "installed or cached";
    add(`Not watched${isFinal ? "" : " unless read"} (${reason})`, path, isDirectory ? "/" : "");
  };
  const folder = (dir: string) => {
    if (!scope.covers(dir) && dir !== settings.dir) return;
    for (const entry of entriesOf(dir)) {
      const path = join(dir, entry.name);
      const isLeftOut = entry.isDirectory()
        ? !scope.covers(path) && !scope.routesFrom(path)
        : !entry.isSymbolicLink() && !scope.reach(path);
      if (isLeftOut) addExcluded(path, entry.isDirectory());
    }
  };
  const file = (path: string) => {
    const [name, reach] = [basename(path), scope.reach(path)];
    if (!reach) return;
    const kind = scope.kindOf(path);
    const effect = effectOf({ name, kind, reach, isRead: false }, { hasBuild: settings.hasBuild, isHooked });
    if (effect) add(effect.when === "now" ? now : beforeCall, path);
    else add(kind === "database or log" ? `Not watched (${kind})` : ifRead, path);
  };
  for (const top of scope.tops()) walk(scope, top, { folder, file });
  return [...rows].map(([label, paths]) => [label, summarise(paths)]);
}
