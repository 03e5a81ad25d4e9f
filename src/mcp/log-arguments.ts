import * as v from "valibot";
import { MAX_LOG_LINES } from "../child/log-ring.ts";
import { described } from "./own-tool.ts";

const BAD_LINES = `Error: lines must be an integer between 1 and ${MAX_LOG_LINES}`;

/** The arguments that every tool for reading a log takes. */
export const logArguments = {
  lines: v.optional(
    described(
      v.pipe(v.number(BAD_LINES), v.integer(BAD_LINES), v.minValue(1, BAD_LINES), v.maxValue(MAX_LOG_LINES, BAD_LINES)),
      "Only the last this many lines",
    ),
  ),
  since: v.optional(
    described(v.pipe(v.number(), v.integer(), v.minValue(0)), "The cursor from an earlier result: only newer lines"),
  ),
  grep: v.optional(described(v.string(), "Only lines that match this regular expression")),
};
