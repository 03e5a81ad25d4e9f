import { realpathSync } from "node:fs";

const runtime = globalThis as { Bun?: { isStandaloneExecutable?: boolean }; Deno?: unknown };

/** The absolute words that run this same reloaderoo again. */
export function selfCommand(): string[] {
  if (runtime.Bun?.isStandaloneExecutable) return [process.execPath];
  const script = realpathSync(process.argv[1] as string);
  if (runtime.Deno) return [process.execPath, "run", "-A", script];
  return runtime.Bun ? [process.execPath, "--no-env-file", script] : [process.execPath, script];
}
