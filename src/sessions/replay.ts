/** Makes a recorded call again, as a terminal's. */

import { lineDiff } from "../base/diff.ts";
import { Failure } from "../base/failure.ts";
import type { JsonObject } from "../base/record.ts";
import type { Mask } from "../base/secrets.ts";
import { callTool } from "../inspect/call-tool.ts";
import type { Inspector } from "../inspect/inspector.ts";
import { InvalidResult, type Operation, request } from "../inspect/operations.ts";
import { type Outcome, outcomeOf } from "../inspect/outcome.ts";
import type { CallEntry } from "../journal/entry.ts";
import { sameJson } from "../jsonrpc/equality.ts";
import { ownMeta, withoutEra } from "../mcp/era.ts";
import { comparable } from "../testing/compare.ts";

export interface Replay {
  outcome: Outcome;
  /** Null when the first call has no whole answer to compare with. */
  same: boolean | null;
  /** From the first answer to this one. */
  diff: string;
  /** Why clients would refuse the result. */
  warning?: string | undefined;
}

/** A later round of a call that asked for input is made from its start, since its state belonged to one process. */
export function ownParams({ params = {} }: CallEntry): JsonObject {
  const { _meta, task: _task, requestState: _state, inputResponses: _responses, ...own } = params;
  return own;
}

function operationOf(entry: CallEntry): Operation {
  const [{ method, name, params }, own] = [entry, ownParams(entry)];
  const operation =
    method === "tools/call" ? callTool(String(name), own.arguments as JsonObject) : request(method, own);
  const withMeta = (given: JsonObject | undefined) => ({ ...given, _meta: ownMeta(params?._meta) });
  return (server) =>
    operation({ ...server, request: (each, given) => server.request(each, each === method ? withMeta(given) : given) });
}

/** The server's answer, also where clients would refuse it. Rejects if there is none. */
export async function answerTo(operation: Operation, inspector: Inspector, signal: AbortSignal) {
  let warning: string | undefined;
  const answer = inspector.run(operation, signal).catch((error) => {
    if (!(error instanceof InvalidResult)) throw error;
    warning = error.report;
    return error.result;
  });
  const outcome = await outcomeOf(answer).catch((error) => Promise.reject(inspector.explain(error)));
  return { outcome, warning };
}

/** The request must be whole. `mask` hides the secrets in what is given back. */
export async function replay(entry: CallEntry, inspector: Inspector, mask: Mask, signal: AbortSignal): Promise<Replay> {
  const { outcome, warning } = await answerTo(operationOf(entry), inspector, signal).catch((error) => {
    throw new Failure(mask.hide(Failure.from(error).report));
  });
  const first = entry.result ? { result: withoutEra(entry.result) } : entry.error && { error: entry.error };
  const same = first ? sameJson(first, outcome) : null;
  const textOf = (each: Outcome) => comparable(mask.hideIn(each.result ?? each));
  const diff = first && !same ? lineDiff(textOf(first), textOf(outcome)) : "";
  return { outcome: mask.hideIn(outcome), same, diff, warning: warning && mask.hide(warning) };
}
