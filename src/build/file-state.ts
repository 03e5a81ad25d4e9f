import { entriesOf, statOf } from "../base/folders.ts";
import { shortHash } from "../base/hash.ts";

/** Changes whenever the file does, since no program can set its `ctime`. A path that ends in `/` stands for the names in a folder. */
export function stampOf(path: string, stats = statOf(path)): string {
  if (!stats) return "-";
  if (!stats.isDirectory()) return `${stats.size}:${stats.mtimeMs}:${stats.ctimeMs}:${stats.ino}`;
  if (!path.endsWith("/")) return "d";
  const names = entriesOf(path).map(({ name }) => name);
  return shortHash(names.sort().join("/"));
}
