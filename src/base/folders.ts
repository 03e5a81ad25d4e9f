import { type Dirent, readdirSync } from "node:fs";
import { attempt } from "./attempt.ts";

/** Empty for a folder that is missing or unreadable. */
export const entriesOf = (folder: string): Dirent[] =>
  attempt(() => readdirSync(folder, { withFileTypes: true })) ?? [];
