import type { Probe, Row } from "./row.ts";
import type { Subject } from "./subjects.ts";

export type Medians = Map<Subject, number>;

export function median(values: number[]): number {
  const sorted = [...values].sort((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? Number.NaN) + (sorted[Math.ceil(middle)] ?? Number.NaN)) / 2;
}

/** The subjects take turns, and turns at going first, so that a busy spell of the machine hits them all alike. */
export async function measure(row: Row, subjects: Subject[]): Promise<Medians> {
  const runs: { subject: Subject; probe: Probe; values: number[] }[] = [];
  try {
    for (const subject of subjects) {
      const probe = await row.prepare(subject);
      if (probe) runs.push({ subject, probe, values: [] });
    }
    for (let round = 0; round < row.warmUps + row.samples; round++) {
      const first = round % runs.length;
      for (const { probe, values } of [...runs.slice(first), ...runs.slice(0, first)]) {
        values.push(await probe.sample());
      }
    }
    return new Map(runs.map(({ subject, values }) => [subject, median(values.slice(row.warmUps))]));
  } finally {
    await Promise.all(runs.map(({ probe }) => probe.close?.()));
  }
}
