import type { Medians } from "./measure.ts";
import type { Row } from "./row.ts";
import type { Subject } from "./subjects.ts";

const layOut = (name: string, cells: string[]) => name.padEnd(36) + cells.map((cell) => cell.padStart(16)).join("");

const amount = (value: number, unit: string) => `${value >= 100 ? value.toFixed(0) : value.toPrecision(3)} ${unit}`;

export function heading(subjects: Subject[]): string {
  const titles = subjects.flatMap(({ name, role }) => (role === "contender" ? [name, "ratio"] : [name]));
  return layOut("", [...titles, "target"]);
}

function limitOf({ target, baseline = "floor", unit }: Row, base = Number.NaN): { limit?: number; goal: string } {
  if (target === undefined) return { goal: "-" };
  if (typeof target === "number") return { limit: base * target, goal: `${target.toFixed(2)}x ${baseline}` };
  if ("plus" in target) return { limit: base + target.plus, goal: `${baseline} + ${target.plus}` };
  return { limit: target.atMost, goal: `${target.atMost} ${unit}` };
}

export function line(row: Row, subjects: Subject[], medians: Medians): string {
  const { baseline = "floor" } = row;
  const base = [...medians].find(([{ role }]) => role === baseline)?.[1];
  const { limit, goal } = limitOf(row, base);
  const verdict = (value: number | undefined) => {
    if (!value) return "-";
    return `${base ? `${(value / base).toFixed(2)}x` : ""} ${!limit ? "      " : value <= limit ? "met   " : "missed"}`;
  };
  const cells = subjects.flatMap((subject) => {
    const value = medians.get(subject);
    const shown = value === undefined ? "-" : amount(value, row.unit);
    return subject.role === "contender" ? [shown, verdict(value)] : [shown];
  });
  return layOut(row.name, [...cells, goal]);
}
