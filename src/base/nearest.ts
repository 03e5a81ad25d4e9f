import { distance } from "fastest-levenshtein";

/** " Did you mean …?" for the names closest to a mistyped one, or "" when none is close. */
export function didYouMean(typed: string, names: Iterable<string>): string {
  const wanted = typed.toLowerCase();
  const tolerance = Math.max(2, Math.floor(wanted.length / 3));
  const close = [...names]
    .map((name) => ({ name, lower: name.toLowerCase(), edits: distance(wanted, name.toLowerCase()) }))
    .filter(({ lower, edits }) => edits <= tolerance || (wanted.length > 2 && lower.includes(wanted)))
    .sort((a, b) => a.edits - b.edits)
    .slice(0, 3);
  return close.length > 0 ? ` Did you mean ${close.map(({ name }) => name).join(" or ")}?` : "";
}
