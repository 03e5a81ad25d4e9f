import { rmSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { entriesOf } from "./folders.ts";
import { shortHash } from "./hash.ts";
import { writePrivateFile } from "./private-folder.ts";

const KEPT_FOR_MS = 90 * 24 * 3600 * 1000;

/** The file in the user's cache folder for one thing of a `kind`. `identity` is whatever tells it from the others. */
export function cachePath(
  kind: string,
  identity: unknown,
  { XDG_CACHE_HOME, LOCALAPPDATA }: NodeJS.ProcessEnv,
): string {
  const usual = process.platform === "darwin" ? join(homedir(), "Library/Caches") : join(homedir(), ".cache");
  return join(
    XDG_CACHE_HOME || LOCALAPPDATA || usual,
    "reloaderoo",
    kind,
    `${shortHash(JSON.stringify(identity))}.json`,
  );
}

/** Writes a file that only the user can read, and removes the old ones of its kind. */
export function writeToCache(path: string, text: string): void {
  const folder = dirname(path);
  writePrivateFile(path, text);
  for (const other of entriesOf(folder).map(({ name }) => join(folder, name)))
    if (Date.now() - statSync(other).mtimeMs > KEPT_FOR_MS) rmSync(other);
}
