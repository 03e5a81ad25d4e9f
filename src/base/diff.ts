import { structuredPatch } from "diff";
import { linesThatFit, plainText, plural, shorten } from "./text.ts";

const CONTEXT_LINES = 3;
const MAX_LINE_CHARS = 1000;
const MAX_CHARS = 20_000;
/** Comparing takes time in the square of the difference. Past this, all of one text is shown to replace the other. */
const MAX_EDITS = 2000;

/** The lines that differ, marked `-` in the first text and `+` in the second, with a few around them. */
export function lineDiff(before: string, after: string): string {
  const patch = structuredPatch("", "", `${before}\n`, `${after}\n`, "", "", {
    context: CONTEXT_LINES,
    maxEditLength: MAX_EDITS,
  });
  const all = (mark: string, text: string) => text.split("\n").map((line) => mark + line);
  const lines = patch?.hunks.flatMap(({ lines }, index) => (index > 0 ? [" …", ...lines] : lines)) ?? [
    ...all("-", before),
    ...all("+", after),
  ];
  // A carriage return may be the whole difference.
  const render = (line: string) =>
    `${line[0]} ${shorten(plainText(line.slice(1).replaceAll("\r", "␍")), MAX_LINE_CHARS)}`;
  const shown = linesThatFit(lines, "first", MAX_CHARS, render);
  return [
    ...shown,
    ...(shown.length < lines.length ? [`[${plural(lines.length - shown.length, "more line")}]`] : []),
  ].join("\n");
}
