/** `session calls`: the journal, as a terminal sees it. */
import { once } from "node:events";
import type { Writable } from "node:stream";
import { Failure } from "../base/failure.ts";
import { formatBytes, plainText, plural } from "../base/text.ts";
import { sleep, unlessAborted } from "../base/time.ts";
import { type CallEntry, type Cut, type Entry, summary } from "../journal/entry.ts";
import type { Journal } from "../journal/journal.ts";
import { stringifyExact } from "../jsonrpc/exact.ts";

/** A busy server's calls are passed on in batches. */
const FOLLOW_PAUSE_MS = 20;

export interface Selection {
  numbers: number[];
  failed: boolean;
  json: boolean;
}

export function callNumbered(journal: Journal, number: number): CallEntry {
  const entry = journal.call(number);
  if (entry) return entry;
  const { oldest, last } = journal;
  throw new Failure(
    last === 0
      ? "The session has had no calls yet."
      : `There is no call ${number}: calls ${oldest} to ${last} are kept.`,
  );
}

const isSelected = (entry: Entry, { failed }: Selection) =>
  !failed || (entry.kind === "call" ? entry.state === "failed" : entry.error !== undefined);

/** With their secrets. */
export function selectedEntries(journal: Journal, selection: Selection): Entry[] {
  const { numbers } = selection;
  const entries = numbers.length > 0 ? numbers.map((number) => callNumbered(journal, number)) : journal.entries();
  return entries.filter((entry) => isSelected(entry, selection));
}

const lineOf = (entry: Entry) => `${new Date(entry.time).toTimeString().slice(0, 8)} ${summary(entry)}\n`;

function wholeText(entry: CallEntry): string {
  const { params, arguments: args, name, result, error, request, response, requestBytes, responseBytes } = entry;
  const part = (title: string, value: unknown) =>
    value === undefined ? "" : `${title}: ${stringifyExact(value, 2)}\n`;
  const start = (title: string, cut: Cut | undefined, bytes: number | null) =>
    cut ? `${title}, cut from ${formatBytes(bytes ?? 0)}: ${cut.start}…\n` : "";
  const others = Object.entries(params ?? {}).filter(
    ([key]) => name === undefined || !["name", "uri", "arguments"].includes(key),
  );
  return plainText(
    lineOf(entry) +
      start("Request", request, requestBytes) +
      part("Arguments", name === undefined ? undefined : args) +
      part("Params", others.length > 0 ? Object.fromEntries(others) : undefined) +
      start("Response", response, responseBytes) +
      part(entry.answeredByServer ? "Result" : "Result, from reloaderoo", result) +
      part(entry.answeredByServer ? "Error" : "Error, from reloaderoo", error),
  );
}

export function callsText(journal: Journal, selection: Selection): string {
  const entries = selectedEntries(journal, selection).map((entry) => journal.mask.hideIn(entry));
  if (selection.json) return `${stringifyExact(entries, 2)}\n`;
  if (selection.numbers.length > 0) return (entries as CallEntry[]).map(wholeText).join("\n");
  const hasCalls = entries.some(({ kind }) => kind === "call");
  return entries.map(lineOf).join("") + (hasCalls ? "" : `No ${selection.failed ? "failed " : ""}calls\n`);
}

/** Prints each call and reload as it ends, those that are kept first. A reader that falls behind misses some. */
export async function followCalls(
  journal: Journal,
  selection: Selection,
  stdout: Writable,
  stderr: Writable,
  signal: AbortSignal,
) {
  const render = (entry: Entry) => (selection.json ? `${stringifyExact(entry)}\n` : lineOf(entry));
  for (let order = 0; ; await sleep(FOLLOW_PAUSE_MS, signal)) {
    await unlessAborted(journal.changedSince(order), signal);
    const entries = journal.endedSince(order);
    const missed = order === 0 ? 0 : journal.order - order - entries.length;
    order = journal.order;
    if (missed > 0) stderr.write(`[${plural(missed, "call")} no longer kept]\n`);
    const text = entries
      .filter((entry) => isSelected(entry, selection))
      .map((entry) => render(journal.mask.hideIn(entry)))
      .join("");
    if (text && !stdout.write(text)) await once(stdout, "drain", { signal });
  }
}
