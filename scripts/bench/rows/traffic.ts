import { RawClient } from "../raw-client.ts";
import type { Row } from "../row.ts";
import { commandFor } from "../subjects.ts";
import { inFlight, largeResult, roundTrip, type Workload } from "../workloads.ts";

const onOneConnection =
  (workload: Workload): Row["prepare"] =>
  async (subject) => {
    const client = await RawClient.connect(commandFor(subject));
    return { sample: () => workload(client), close: () => client.close() };
  };

export const trafficRows: Row[] = [
  { name: "round trip", unit: "ms", target: 1.15, samples: 2000, warmUps: 1000, prepare: onOneConnection(roundTrip) },
  { name: "64 in flight", unit: "ms", target: 1.3, samples: 100, warmUps: 40, prepare: onOneConnection(inFlight(64)) },
  {
    name: "12 MB result",
    unit: "ms",
    target: 1.3,
    samples: 9,
    warmUps: 1,
    prepare: onOneConnection(largeResult(12e6)),
  },
];
