import { realpathSync } from "node:fs";
import { bun } from "./bun.ts";

/** The command, with absolute paths, that runs this same reloaderoo again. */
export function selfCommand(): string[] {
  if (bun?.isStandaloneExecutable) return [process.execPath];
  const script = realpathSync(process.argv[1] as string);
  if (process.versions.deno) return [process.execPath, "run", "-A", script];
  return bun ? [process.execPath, "--no-env-file", script] : [process.execPath, script];
}
