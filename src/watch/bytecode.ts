import { readdirSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";

/** Python trusts its cache while a source has the same size and the same whole second, so a quick edit goes unseen. */
export function dropBytecode(source: string): void {
  const cache = join(dirname(source), "__pycache__");
  const prefix = `${basename(source, ".py")}.`;
  try {
    for (const name of readdirSync(cache))
      if (name.startsWith(prefix) && name.endsWith(".pyc")) rmSync(join(cache, name));
  } catch {
    // No cache, or one that Python cannot write either.
  }
}
