import { basename, join, relative } from "node:path";
import { entriesOf } from "../base/folders.ts";
import { plural } from "../base/text.ts";
import { slashed } from "./git-ignores.ts";
import { effectOf } from "./rules.ts";
import { outerManifests, Scope } from "./scope.ts";
import type { WatchSettings } from "./settings.ts";
import { walk } from "./walk.ts";

const MAX_NAMES = 12;
const NOW = "Reloads at once";
const BEFORE_CALL = "Reloads before the next call";
const IF_READ = "Reloads if the server read it";

function append(groups: Map<string, string[]>, key: string, value: string): void {
  if (!groups.get(key)?.push(value)) groups.set(key, [value]);
}

/** Lists files by name, or by their top folder where it has more than three. */
function summarise(paths: string[]): string {
  const groups = new Map<string, string[]>();
  for (const path of paths.sort()) append(groups, /^(\.\.\/)*[^/]*/.exec(path)?.[0] ?? "", path);
  const names = [...groups].flatMap(([top, files]) =>
    files.length <= 3 ? files : `${top}/ (${plural(files.length, "file")})`,
  );
  const rest = names.length - MAX_NAMES;
  return names.slice(0, MAX_NAMES).join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}

/** What a change of each file would do, for `--dry-run`. */
export function overview(settings: WatchSettings, isHooked: boolean): [label: string, files: string][] {
  const own = new Scope(settings);
  const outer = new Set(outerManifests(own).filter((path) => own.lacksInput(path)));
  const scope = new Scope(settings, outer, outer);
  const rows = new Map<string, string[]>([NOW, BEFORE_CALL, IF_READ].map((label) => [label, []]));
  const add = (label: string, path: string, suffix = "") =>
    append(rows, label, slashed(relative(settings.dir, path)) + suffix);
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
        : !entry.isSymbolicLink() && !scope.inclusion(path);
      if (isLeftOut) addExcluded(path, entry.isDirectory());
    }
  };
  const file = (path: string) => {
    const [name, inclusion] = [basename(path), scope.inclusion(path)];
    if (!inclusion) return;
    const kind = scope.kindOf(path);
    const effect = effectOf({ name, kind, inclusion, isRead: false }, { hasBuild: settings.hasBuild, isHooked });
    if (effect) add(effect.when === "now" ? NOW : BEFORE_CALL, path);
    else add(kind === "database or log" ? `Not watched (${kind})` : IF_READ, path);
  };
  for (const top of scope.fileSystemRoots()) walk(scope, top, { folder, file });
  return [...rows].map(([label, paths]) => [label, summarise(paths)]);
}
