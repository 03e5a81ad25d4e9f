import type { Subject } from "./subjects.ts";

/** One subject, made ready for one row. */
export interface Probe {
  /** Takes one measurement. It throws on a wrong answer, so that a failure cannot count as fast. */
  sample(): Promise<number>;
  close?(): Promise<void>;
}

export interface Row {
  name: string;
  unit: "ms" | "MiB" | "MB/s" | "x";
  /** The most that a contender may take: a multiple of the baseline, the baseline and so much more, an amount, or a multiple of the best peer. */
  target?: number | { plus: number } | { atMost: number } | { ofPeers: number };
  /** Where the executable is allowed a larger multiple. */
  executableTarget?: number;
  /** The floor, unless stated. */
  baseline?: Subject["role"];
  /** Whether other tools can do this too. */
  forPeers?: boolean;
  samples: number;
  /** Samples to throw away first, while compilers and caches settle. */
  warmUps: number;
  /** Gives nothing if the row does not apply to the subject. */
  prepare(subject: Subject): Promise<Probe | undefined>;
}

export async function elapsedMs(work: () => Promise<unknown>): Promise<number> {
  const startedAt = performance.now();
  await work();
  return performance.now() - startedAt;
}
