import * as v from "valibot";
import { type Detected, NotRunnable, shortName } from "./detected.ts";
import { scriptEntries, usualEntries } from "./entries.ts";
import { type Folder, lenient } from "./folder.ts";
import { exportedFile, TYPESCRIPT_FILE } from "./package-json.ts";
import { type Entry, entryAt } from "./script.ts";

export const DENO_FILES = ["deno.json", "deno.jsonc"];

const task = lenient(v.union([v.string(), v.object({ command: v.string() })]));
const DenoJson = v.object({
  name: lenient(v.string()),
  exports: v.optional(v.unknown()),
  tasks: lenient(v.record(v.string(), task)),
});

export function detectDeno(folder: Folder, declared: Entry[]): Omit<Detected, "watch" | "ignore"> {
  const { name, exports, tasks = {} } = folder.json(folder.first(DENO_FILES) ?? "deno.json", DenoJson);
  const scripts = Object.entries(tasks).map(([key, task]) => [key, typeof task === "object" ? task.command : task]);
  const { stdio, start, dev } = scriptEntries(folder, Object.fromEntries(scripts));
  const entry = [
    stdio,
    start,
    dev,
    ...declared,
    ...usualEntries(folder),
    entryAt(exportedFile(exports) ?? "mod.ts"),
  ].find((candidate) => candidate && folder.has(candidate.file));
  if (!entry) throw new NotRunnable(folder, "deno.json names no entry point", 'Add a "start" task');
  // Deno cannot ask for a permission when stdin is not a terminal.
  const flags = entry.runtime === "deno" ? entry.flags : ["--allow-all"];
  return {
    name: shortName(name),
    language: TYPESCRIPT_FILE.test(entry.file) ? "typescript" : "javascript",
    build: undefined,
    run: ["deno", "run", ...flags, entry.file, ...entry.args],
    env: entry.env,
    summary: `a Deno project that starts at ${entry.file}`,
  };
}
