import { asString, table } from "../files.ts";
import { type Found, NotRunnable, shortName } from "./detected.ts";
import { scriptEntries, usualEntries } from "./entries.ts";
import type { Folder } from "./folder.ts";
import { exportedFile, TYPESCRIPT_FILE } from "./package-json.ts";
import { type Entry, entryAt } from "./script.ts";

export const DENO_FILES = ["deno.json", "deno.jsonc"];

export function detectDeno(folder: Folder, declared: Entry[]): Found {
  const { name, exports, tasks } = folder.data(folder.first(DENO_FILES) ?? "deno.json");
  const scripts = Object.entries(table(tasks)).map(([key, task]) => [key, asString(table(task).command ?? task)]);
  const { wanted, start, dev } = scriptEntries(folder, Object.fromEntries(scripts));
  const entries = [
    wanted,
    start,
    dev,
    ...declared,
    ...usualEntries(folder),
    entryAt(exportedFile(exports) ?? "mod.ts"),
  ];
  const entry = entries.find((candidate) => candidate && folder.has(candidate.file));
  if (!entry) throw new NotRunnable("deno.json names no entry point", 'Add a "start" task');
  // Deno cannot ask for a permission when stdin is not a terminal.
  const flags = entry.runtime === "deno" ? entry.flags : ["--allow-all"];
  return {
    name: shortName(asString(name ?? folder.data("package.json").name)),
    language: TYPESCRIPT_FILE.test(entry.file) ? "typescript" : "javascript",
    run: ["deno", "run", ...flags, entry.file, ...entry.args],
    env: entry.env,
    main: entry.file,
    summary: `a Deno project that starts at ${entry.file}`,
  };
}
