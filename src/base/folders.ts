import { type Dirent, readdirSync } from "node:fs";

/** A folder that is gone or closed to us has none. */
export function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}
