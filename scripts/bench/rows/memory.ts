import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { RawClient } from "../raw-client.ts";
import type { Row } from "../row.ts";
import { commandFor } from "../subjects.ts";
import { inFlight, largeResult, type Workload } from "../workloads.ts";

function peakResidentMiB(pid: number | undefined): number {
  const kib = readFileSync(`/proc/${pid}/status`, "utf8").match(/^VmHWM:\s*(\d+) kB/m)?.[1];
  assert(kib, `Process ${pid} reports no peak memory`);
  return Number(kib) / 1024;
}

/** The peak of the relay process alone, which only Linux tells. A peak never falls, so each sample starts anew. */
const peakMemory = (name: string, workload: Workload, repeats: number): Row => ({
  name: `peak memory, ${name}`,
  unit: "MiB",
  target: 1.2,
  forPeers: true,
  samples: 3,
  warmUps: 0,
  async prepare(subject) {
    if (subject.role === "direct" || subject.role === "template" || process.platform !== "linux") return undefined;
    return {
      async sample() {
        const client = await RawClient.connect(commandFor(subject));
        try {
          for (let done = 0; done < repeats; done++) await workload(client);
          return peakResidentMiB(client.pid);
        } finally {
          await client.close();
        }
      },
    };
  },
});

export const memoryRows: Row[] = [
  peakMemory("1,000 calls", inFlight(50), 20),
  peakMemory("12 MB result", largeResult(12e6), 1),
];
