import { createContext, Script } from "node:vm";
import { errnoOf, Failure, messageOf } from "../base/failure.ts";
import { linesThatFit, MAX_RESULT_CHARS, plural } from "../base/text.ts";
import { formatLogLine, type LogLine } from "./log-line.ts";
import type { LogRing } from "./log-ring.ts";

const PATTERN_TIME_LIMIT_MS = 500;

export function compilePattern(source: string, name: string): RegExp {
  try {
    return new RegExp(source);
  } catch (error) {
    throw new Failure(`${name} is not a regular expression: ${messageOf(error)}`);
  }
}

let runLimited: (<T>(work: () => T) => T) | undefined;

/** Only a script can be interrupted, and a pattern that backtracks would otherwise hang us. */
function createLimitedRunner(): NonNullable<typeof runLimited> {
  const script = new Script("work()");
  const context = createContext({});
  return (work) => script.runInContext(Object.assign(context, { work }), { timeout: PATTERN_TIME_LIMIT_MS });
}

export function matching(lines: LogLine[], pattern: RegExp): LogLine[] {
  if (lines.length === 0) return lines;
  runLimited ??= createLimitedRunner();
  try {
    return runLimited(() => lines.filter(({ text }) => pattern.test(text)));
  } catch (error) {
    if (errnoOf(error) !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    throw new Failure(`The pattern ${pattern} took over ${PATTERN_TIME_LIMIT_MS}ms to match. Use a simpler one.`);
  }
}

export interface LogQuery {
  lines?: number | undefined;
  since?: number | undefined;
  grep?: string | undefined;
  stream?: string | undefined;
}

export interface LogPage {
  text: string;
  /** The cursor for the next query, and what was left out of this one. */
  footer: string;
}

/** The last lines that match. After `since`, a result over the cap keeps its first lines, so paging skips nothing. */
export function queryLog(
  ring: LogRing,
  { lines, since, grep, stream }: LogQuery,
  maxChars = MAX_RESULT_CHARS,
): LogPage {
  let found = ring.since(since ?? 0);
  if (stream) found = found.filter((line) => line.stream === stream);
  if (grep) found = matching(found, compilePattern(grep, "grep"));
  const wanted = lines ? found.slice(-lines) : found;
  const paging = since !== undefined && !lines;
  const shown = linesThatFit(wanted, paging ? "first" : "last", maxChars, formatLogLine);

  const notes: string[] = [];
  const leftOut = found.length - shown.length;
  const lost = since === undefined ? 0 : ring.oldestCursor - since;
  if (lost > 0) notes.push(`${plural(lost, "line")} after since=${since} are no longer kept.`);
  if (leftOut > 0 && paging) notes.push(`${plural(leftOut, "later line")} left out: call again with this cursor.`);
  if (leftOut > 0 && !paging) {
    notes.push(
      `${plural(leftOut, "earlier line")} left out: page from since=${since ?? ring.oldestCursor}, or use grep.`,
    );
  }
  const next = leftOut > 0 && paging ? (wanted[shown.length - 1] as LogLine).cursor : ring.cursor;
  return { text: shown.join("\n"), footer: [`cursor: ${next} (pass as since for newer lines)`, ...notes].join("\n") };
}
