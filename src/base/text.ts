import { stripVTControlCharacters } from "node:util";

export const MIB = 1024 * 1024;
const EVIDENCE_CHARS = 8 * 1024;

/** Makes another program's text safe to show: no colours, no cursor moves, no other control characters. */
export function plainText(text: string): string {
  if (!/[^\P{Cc}\n\t]/u.test(text)) return text;
  return stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]/gu, "");
}

/** The first or the last items that fit in `maxChars` as lines, in their order. The rest are never rendered. */
export function linesThatFit<Item>(
  items: Item[],
  keep: "first" | "last",
  maxChars: number,
  render: (item: Item) => string = String,
): string[] {
  const lines: string[] = [];
  for (let chars = 0; lines.length < items.length; ) {
    const line = render(items.at(keep === "first" ? lines.length : -1 - lines.length) as Item);
    chars += line.length + 1;
    if (chars > maxChars) break;
    lines.push(line);
  }
  return keep === "first" ? lines : lines.reverse();
}

/** Cuts output to fit a result. A compiler's first lines matter, and a crash's last. */
export function excerpt(lines: string[], keep: "first" | "last", fullLogHint: string): string {
  const kept = linesThatFit(lines, keep, EVIDENCE_CHARS);
  if (kept.length === lines.length) return kept.join("\n");
  const note = `[${lines.length - kept.length} ${keep === "first" ? "more" : "earlier"} lines: ${fullLogHint}]`;
  return (keep === "first" ? [...kept, note] : [note, ...kept]).join("\n");
}

/** Clients cut a longer result, or refuse it. */
export const MAX_RESULT_CHARS = 24_000;

export const shorten = (text: string, maxChars: number): string =>
  text.length > maxChars ? `${text.slice(0, maxChars)}…` : text;

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

export const formatBytes = (bytes: number): string =>
  bytes < MIB ? plural(bytes, "byte") : `${Number((bytes / MIB).toFixed(1))} MiB`;

export const escapeRegExp = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
