import type { Medians } from "./measure.ts";
import type { Row } from "./row.ts";
import type { Subject } from "./subjects.ts";

export const amount = (value: number, unit: string) =>
  `${value >= 100 ? value.toFixed(0) : value.toPrecision(3)} ${unit}`;

function limitOf(
  { target, baseline = "floor", unit }: Row,
  bestPeer: number,
  base = Number.NaN,
): { limit?: number; goal: string } {
  if (target === undefined) return { goal: "-" };
  if (typeof target === "number") return { limit: base * target, goal: `${target.toFixed(2)}x ${baseline}` };
  if ("ofPeers" in target) return { limit: bestPeer * target.ofPeers, goal: `${target.ofPeers.toFixed(2)}x peers` };
  if ("plus" in target) return { limit: base + target.plus, goal: `${baseline} + ${target.plus}` };
  return { limit: target.atMost, goal: `${target.atMost} ${unit}` };
}

/** The row's name, a cell for each subject with its ratio to the baseline, and the target. */
export function cellsOf(row: Row, subjects: Subject[], medians: Medians): string[] {
  const { baseline = "floor" } = row;
  const base = [...medians].find(([{ role }]) => role === baseline)?.[1];
  const bestPeer = Math.min(...[...medians].flatMap(([{ role }, value]) => (role === "template" ? value : [])));
  const usual = limitOf(row, bestPeer, base);
  const ofExecutable = limitOf({ ...row, target: row.executableTarget ?? row.target }, bestPeer, base);
  const goal = row.executableTarget ? `${usual.goal}; ${row.executableTarget.toFixed(2)}x` : usual.goal;
  const cells = subjects.map((subject) => {
    const value = medians.get(subject);
    if (value === undefined) return "-";
    const ratio = base && subject.role !== "direct" && subject.role !== "floor" && `${(value / base).toFixed(2)}x`;
    const { limit } = subject.name === "executable" ? ofExecutable : usual;
    const missed = subject.role === "contender" && limit && value > limit && "MISSED";
    return [amount(value, row.unit), ratio, missed].filter(Boolean).join(", ");
  });
  return [row.name, ...cells, goal];
}

const layOut = ([name = "", ...cells]: string[]) =>
  name.padEnd(36) + cells.map((cell, index) => cell.padStart(index < 2 ? 11 : 26)).join("");

export const heading = (subjects: Subject[]): string => layOut(["", ...subjects.map(({ name }) => name), "target"]);

export const line = (row: Row, subjects: Subject[], medians: Medians): string =>
  layOut(cellsOf(row, subjects, medians));
