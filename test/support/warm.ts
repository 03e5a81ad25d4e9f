import { expect } from "vitest";
import { rawProxy } from "./raw-client.ts";

const count = (text, pattern) => text.match(pattern)?.length ?? 0;

/** A proxy with --warm, and ways to see what its spares did. */
export async function warmProxy(where, command, flags = [], env = {}) {
  const client = await rawProxy(where, ["--warm", ...flags], { command, env }).initialize();
  const sinceLastStart = () => client.stderr.slice(client.stderr.lastIndexOf("Server ready"));
  let starts = 1;
  const started = () => expect.poll(() => count(client.stderr, /Server ready/g)).toBe(starts);
  return Object.assign(client, {
    async spareReady() {
      await started();
      await expect.poll(sinceLastStart).toContain("spare is ready");
    },
    /** Once a spare is ready, makes `change` and restarts. Says whether the spare was used. */
    async reloadsWarm(change = () => {}) {
      await client.spareReady();
      const before = count(client.stderr, /from the warm spare/g);
      await change();
      await client.restart();
      starts++;
      await started();
      return count(client.stderr, /from the warm spare/g) > before;
    },
  });
}
