import { RawClient } from "../raw-client.ts";
import type { Row } from "../row.ts";
import { sourceTree } from "../scratch.ts";
import { commandFor, leanServer } from "../subjects.ts";
import { inFlight, largeArgument, largeResult, roundTrip, type Workload } from "../workloads.ts";

const onOneConnection =
  (workload: Workload, flags: () => string[] = () => [], server?: string[]): Row["prepare"] =>
  async (subject) => {
    if (subject.role === "template") return undefined;
    const client = await RawClient.connect(commandFor(subject, flags(), server));
    return { sample: () => workload(client), close: () => client.close() };
  };

const both = () => ["--name", "bench", "--watch", sourceTree(100)];
const FLAGS: [suffix: string, flags: () => string[]][] = [
  ["", () => []],
  [", --name", () => ["--name", "bench"]],
  [", --name --watch", both],
];

const scale = (name: string, samples: number, workload: Workload, flags = both): Row => ({
  name: `scale: ${name}`,
  unit: "ms",
  samples,
  warmUps: Math.ceil(samples / 3),
  prepare: onOneConnection(workload, flags, leanServer()),
});

const SIZES = [
  ["1 KB", 1e3, 3000],
  ["1 MB", 1e6, 30],
  ["10 MB", 1e7, 7],
  ["100 MB", 1e8, 3],
] as const;

export const trafficRows: Row[] = [
  ...FLAGS.flatMap(([suffix, flags]): Row[] => {
    const shared = { unit: "ms", forPeers: !suffix } as const;
    return [
      {
        ...shared,
        name: `round trip${suffix}`,
        target: 1.15,
        ...(suffix.includes("--watch") && { executableTarget: 1.3 }),
        samples: 4000,
        warmUps: 2000,
        prepare: onOneConnection(roundTrip, flags),
      },
      {
        ...shared,
        name: `64 in flight${suffix}`,
        target: 1.3,
        samples: 100,
        warmUps: 40,
        prepare: onOneConnection(inFlight(64), flags),
      },
    ];
  }),
  {
    name: "12 MB result",
    unit: "ms",
    target: 1.3,
    forPeers: true,
    samples: 15,
    warmUps: 1,
    prepare: onOneConnection(largeResult(12e6)),
  },
  ...SIZES.map(([name, length, samples]) => scale(`${name} result`, samples, largeResult(length))),
  ...SIZES.map(([name, length, samples]) => scale(`${name} argument`, samples, largeArgument(length))),
  scale("100 in flight", 60, inFlight(100)),
  scale("1,000 in flight", 21, inFlight(1000)),
  scale("1 call, 50,000 watched files", 3000, roundTrip, () => ["--watch", sourceTree(50_000)]),
];
