import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { isAlive } from "../support/project.ts";

const networkOf = (pid) => readlinkSync(`/proc/${pid}/ns/net`);

// Elsewhere the clients would reach out, and the processes below would not all be ours.
if (!process.env.OUTER_NETWORK || process.env.OUTER_NETWORK === networkOf("self")) {
  throw new Error("These tests need a network namespace of their own. Run them with `npm run test:clients`.");
}

function processes() {
  return readdirSync("/proc").flatMap((pid) => {
    try {
      if (!Number(pid) || networkOf(pid) !== networkOf("self") || !isAlive(pid)) return [];
      return { pid: Number(pid), command: readFileSync(`/proc/${pid}/cmdline`, "utf8").replaceAll("\0", " ") };
    } catch {
      return [];
    }
  });
}

/** A function that lists the processes started in this namespace from now on that are still alive. */
export function trackProcesses() {
  const earlier = new Set(processes().map(({ pid }) => pid));
  return () => processes().filter(({ pid }) => !earlier.has(pid));
}
