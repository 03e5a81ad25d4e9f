import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { PROCESS_LIMIT_MS } from "./raw-client.ts";
import { elapsedMs, type Probe } from "./row.ts";

export async function runOnce([program, ...args]: string[], cwd?: string): Promise<string> {
  return (await promisify(execFile)(program as string, args, { cwd, timeout: PROCESS_LIMIT_MS, maxBuffer: 2 ** 28 }))
    .stdout;
}

/** From the launch to the exit, as a shell script would wait for it. `check` throws on a wrong output. */
export const oneShot = (words: string[], check: (stdout: string) => void, cwd?: string): Probe => ({
  async sample() {
    let stdout = "";
    const ms = await elapsedMs(async () => {
      stdout = await runOnce(words, cwd);
    });
    check(stdout);
    return ms;
  },
});
