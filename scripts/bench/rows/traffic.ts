import { RawClient } from "../raw-client.ts";
import type { Row } from "../row.ts";
import { sourceTree } from "../scratch.ts";
import { commandFor } from "../subjects.ts";
import { inFlight, largeResult, roundTrip, type Workload } from "../workloads.ts";

const onOneConnection =
  (workload: Workload, flags: () => string[] = () => []): Row["prepare"] =>
  async (subject) => {
    const client = await RawClient.connect(commandFor(subject, flags()));
    return { sample: () => workload(client), close: () => client.close() };
  };

const FLAGS: [suffix: string, flags: () => string[]][] = [
  ["", () => []],
  [", --name", () => ["--name", "bench"]],
  [", --watch", () => ["--watch", sourceTree(100)]],
];

export const trafficRows: Row[] = [
  ...FLAGS.flatMap(([suffix, flags]): Row[] => [
    {
      name: `round trip${suffix}`,
      unit: "ms",
      target: 1.15,
      samples: 4000,
      warmUps: 2000,
      prepare: onOneConnection(roundTrip, flags),
    },
    {
      name: `64 in flight${suffix}`,
      unit: "ms",
      target: 1.3,
      samples: 100,
      warmUps: 40,
      prepare: onOneConnection(inFlight(64), flags),
    },
  ]),
  {
    name: "12 MB result",
    unit: "ms",
    target: 1.3,
    samples: 9,
    warmUps: 1,
    prepare: onOneConnection(largeResult(12e6)),
  },
];
