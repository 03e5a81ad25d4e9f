/** Python trusts its cache while a source has the same size and the same whole second, so a quick edit goes unseen. */
import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { entriesOf } from "../base/folders.ts";

/** A project has few folders of its own. More than this, and the directory is not a project. */
const MAX_FOLDERS = 2000;

/** Removes the bytecode in one folder whose source has changed since it was written. */
export function dropOutdatedBytecode(folder: string): void {
  const cache = join(folder, "__pycache__");
  for (const { name } of entriesOf(cache)) {
    try {
      const source = statSync(join(folder, `${name.split(".")[0]}.py`));
      // A second's leeway, since the source may have been saved between its reading and the cache's writing.
      if (source.ctimeMs >= statSync(join(cache, name)).mtimeMs - 1000) rmSync(join(cache, name));
    } catch {
      // No source, or a cache that Python cannot write either.
    }
  }
}

/** The same for a whole project, when no watcher says what was edited. */
export function dropAllOutdatedBytecode(dir: string): void {
  const folders = [dir];
  for (const folder of folders) {
    const entries = entriesOf(folder);
    if (entries.some(({ name }) => name === "pyvenv.cfg")) continue;
    for (const entry of entries.filter((each) => each.isDirectory())) {
      if (entry.name === "__pycache__") dropOutdatedBytecode(folder);
      else if (folders.length < MAX_FOLDERS && !/^(\..*|node_modules|site-packages)$/.test(entry.name))
        folders.push(join(folder, entry.name));
    }
  }
}
