import type { Medians } from "./measure.ts";
import type { Row } from "./row.ts";
import type { Subject } from "./subjects.ts";

const layOut = (name: string, cells: string[]) => name.padEnd(28) + cells.map((cell) => cell.padStart(16)).join("");

const amount = (value: number, unit: string) => `${value >= 100 ? value.toFixed(0) : value.toPrecision(3)} ${unit}`;

export function heading(subjects: Subject[]): string {
  const titles = subjects.flatMap(({ name, role }) => (role === "contender" ? [name, "ratio"] : [name]));
  return layOut("", [...titles, "target"]);
}

export function line(row: Row, subjects: Subject[], medians: Medians): string {
  const { baseline = "floor", target } = row;
  const base = [...medians].find(([{ role }]) => role === baseline)?.[1];
  const verdict = (value: number | undefined) => {
    if (!value || !base) return "-";
    const limit = typeof target === "object" ? base + target.plus : target && base * target;
    return `${(value / base).toFixed(2)}x ${!limit ? "      " : value <= limit ? "met   " : "missed"}`;
  };
  const goal =
    typeof target === "object"
      ? `${baseline} + ${target.plus}`
      : `${target ? `${target.toFixed(2)}x` : "of"} ${baseline}`;
  const cells = subjects.flatMap((subject) => {
    const value = medians.get(subject);
    const shown = value === undefined ? "-" : amount(value, row.unit);
    return subject.role === "contender" ? [shown, verdict(value)] : [shown];
  });
  return layOut(row.name, [...cells, goal]);
}
