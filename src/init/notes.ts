import { existsSync } from "node:fs";
import { join } from "node:path";
import { commandOf, findProgram } from "../child/command.ts";
import { type Detected, OUTPUT_FOLDER } from "./detect/detected.ts";

/** What the user should know before relying on the new file. */
export function notesOn({ build, run }: Detected, dir: string, env: NodeJS.ProcessEnv): string[] {
  const isBuilt = build && run[0]?.startsWith("./");
  const programs = new Set([build?.[0], isBuilt ? undefined : run[0]].filter((program) => program !== undefined));
  const notes = [...programs]
    .filter((program) => !findProgram(commandOf([program], dir, env)))
    .map((program) => `${program} cannot be run from here, and \`reloaderoo dev\` needs it.`);
  if (build?.some((word) => word.startsWith(OUTPUT_FOLDER))) {
    notes.push(`The build writes to ${OUTPUT_FOLDER}/, which belongs in .gitignore.`);
  }
  if (existsSync(join(dir, "synf.toml"))) {
    notes.push("reloaderoo.toml takes precedence over the synf.toml here, whose settings are not carried over.");
  }
  return notes;
}
