import { Failure } from "../../base/failure.ts";
import { plainText, plural } from "../../base/text.ts";
import { replyOptions } from "../../config/inspect-options.ts";
import { text, toggle } from "../../config/option.ts";
import { EXIT_TOOL_ERROR, hasFailed } from "../../inspect/outcome.ts";
import { pretty } from "../../inspect/pretty.ts";
import { type CallEntry, requestSummary, requireWhole } from "../../journal/entry.ts";
import { stringifyExact } from "../../jsonrpc/exact.ts";
import { callNumbered, callsText, followCalls, selectedEntries } from "../../sessions/calls.ts";
import type { Replay } from "../../sessions/replay.ts";
import { inSession } from "../in-session.ts";

function readNumber(word: string): number {
  if (/^#?[1-9]\d*$/.test(word)) return Number(word.replace("#", ""));
  throw new Failure(`'${word}' is not the number of a call.`);
}

export const calls = inSession({
  word: "calls",
  description: "List a session's recent calls and reloads, show calls whole, or keep them as tests",
  options: {
    failed: toggle({ description: "Only those that failed" }),
    json: toggle({ description: "Print JSON. With --follow, one object a line" }),
    follow: toggle({ short: "f", description: "Go on printing calls as they end" }),
    save: text({ hint: "file", description: "Add the calls to this test file, with their results as the expectation" }),
  },
  paths: ["save"],
  positional: { name: "number", description: "A call's number", optional: true, variadic: true },
  examples: ["calls dev --failed", "calls dev 12", "calls dev 12 13 --save weather.mcp.yaml"],
  async act(session, { options: { follow, save, ...flags }, positionals, host }) {
    const { journal } = session.app;
    const selection = { ...flags, numbers: positionals.slice(1).map(readNumber) };
    if (follow && (save || selection.numbers.length > 0))
      throw new Failure("--follow goes with neither numbers nor --save");
    if (follow)
      return session.follow(host.signal, (signal) => followCalls(journal, selection, host.stdout, host.stderr, signal));
    if (!save) return callsText(journal, selection);
    const entries = selectedEntries(journal, selection).filter((entry): entry is CallEntry => entry.kind === "call");
    if (entries.length === 0) throw new Failure("There are no calls to save.");
    const { saveFromSession, saveWarnings } = await import("../../app/session-calls.ts");
    const tests = await saveFromSession(session, save, entries, host);
    for (const warning of saveWarnings(entries, tests)) host.stderr.write(`${warning}\n`);
    return flags.json
      ? `${stringifyExact({ file: save, tests }, 2)}\n`
      : `Added ${plural(tests.length, "test")} to ${save}\n`;
  },
});

function replayText({ number, response }: CallEntry, { outcome, same, diff }: Replay): string {
  if (same === false) return `The answer differs.\n\n- Call ${number}\n+ Now\n\n${diff}\n`;
  const verdict = same
    ? "The answer is the same:"
    : `Call ${number} ${response ? "had its result cut" : "had no answer"}, so nothing is compared. Now:`;
  return `${verdict}\n${outcome.result ? pretty(outcome.result) : plainText(`Error ${outcome.error.code}: ${outcome.error.message}`)}\n`;
}

export const replay = inSession({
  word: "replay",
  description: "Make a call again on today's code, and show how the answer differs. Exits with 5 if it is an error",
  options: {
    last: toggle({ description: "The latest call, in place of a number" }),
    watch: toggle({ description: "Repeat it after each reload" }),
    json: toggle({ description: "Print JSON, one object a line" }),
    samplingReply: replyOptions.samplingReply,
    elicitationReply: replyOptions.elicitationReply,
  },
  positional: { name: "number", description: "The call's number", optional: true },
  examples: ["replay dev 12", "replay dev --last --watch"],
  async act(
    session,
    { options, given: { last: _last, watch: _watch, json: _json, ...replies }, positionals: [, word], host },
  ) {
    const { journal } = session.app;
    if (options.last === (word !== undefined)) throw new Failure("Give the number of a call, or else --last.");
    const entry = requireWhole(callNumbered(journal, word ? readNumber(word) : journal.last), "replayed");
    const { nextReload, replayInSession } = await import("../../app/session-calls.ts");
    const print = (json: object, lines: string) =>
      host.stdout.write(options.json ? `${stringifyExact(json)}\n` : lines);
    const once = async (signal: AbortSignal) => {
      const made = await replayInSession(session, entry, replies, host, signal);
      const { outcome, same, diff, warning } = made;
      print({ number: entry.number, same, ...outcome, diff }, replayText(entry, made));
      if (warning) throw new Failure(warning);
      return hasFailed(outcome) ? EXIT_TOOL_ERROR : 0;
    };
    if (!options.json) host.stdout.write(`#${entry.number} ${requestSummary(journal.mask.hideIn(entry))}\n`);
    if (!options.watch) return once(host.signal);
    return session.follow(host.signal, async (signal) => {
      for (;;) {
        await once(signal).catch(
          (error) => signal.aborted || host.stderr.write(`Error: ${Failure.from(error).report}\n`),
        );
        const cause = await nextReload(session, signal);
        if (!options.json) host.stdout.write(`\n${plainText(cause)}\n`);
      }
    });
  },
});
