import assert from "node:assert/strict";
import { oneShot, runOnce } from "../one-shot.ts";
import type { Row } from "../row.ts";
import { scratchFolder } from "../scratch.ts";
import { filledIn, leanServer, SERVER, type Subject } from "../subjects.ts";

async function inSession(
  { role, prefix }: Subject,
  server: string[],
  words: string[],
  check: (stdout: string) => void,
) {
  if (role === "floor") return oneShot([process.execPath, "-e", "0"], () => {});
  if (role !== "contender") return undefined;
  const cwd = scratchFolder();
  await runOnce([...prefix, "inspect", "ping", "--session", "bench", "--", ...server], cwd);
  return {
    ...oneShot([...prefix, "inspect", ...words, "--session", "bench"], check, cwd),
    close: async () => void (await runOnce([...prefix, "session", "stop", "bench"], cwd)),
  };
}

const echoed = (stdout: string) => assert.match(stdout, /marco/);
const scale = (name: string, server: string[], words: string[], leastOutput: number): Row => ({
  name: `scale: session, ${name}`,
  unit: "ms",
  samples: 3,
  warmUps: 1,
  prepare: async (subject) =>
    subject.role === "floor"
      ? undefined
      : inSession(subject, server, words, (stdout) => assert(stdout.length > leastOutput)),
});

export const sessionRows: Row[] = [
  {
    name: "session call",
    unit: "ms",
    target: 1.3,
    forPeers: true,
    samples: 31,
    warmUps: 3,
    async prepare(subject) {
      const peer = subject.role === "template" && filledIn(subject, "{text}", ["marco"]);
      return peer ? oneShot(peer, echoed) : inSession(subject, SERVER, ["call-tool", "echo", "text=marco"], echoed);
    },
  },
  scale("10,000 tools", leanServer(10_000), ["list-tools"], 1e6),
  ...[10, 100].map((megabytes) =>
    scale(`${megabytes} MB result`, leanServer(), ["call-tool", "fill", `length=${megabytes * 1e6}`], megabytes * 1e6),
  ),
];
