import { resolve } from "node:path";
import { inspectorFor } from "../app/inspector.ts";
import { Failure } from "../base/failure.ts";
import type { JsonObject } from "../base/record.ts";
import { itemsOf } from "../catalog/catalog.ts";
import {
  type outputOptions,
  type replyOptions,
  type saveOptions,
  type serverOptions,
  sessionOptions,
} from "../config/inspect-options.ts";
import { flagName } from "../config/option.ts";
import { InvalidResult, type Operation } from "../inspect/operations.ts";
import { EXIT_TOOL_ERROR } from "../inspect/outcome.ts";
import { stringifyExact } from "../jsonrpc/exact.ts";
import type { Invocation } from "./command.ts";

export type OneShotInvocation = Invocation<
  typeof serverOptions & typeof replyOptions & typeof sessionOptions & typeof outputOptions & typeof saveOptions
>;

function refuseSessionFlags({ given }: OneShotInvocation): void {
  const key = (Object.keys(sessionOptions) as (keyof typeof sessionOptions)[]).find((each) => given[each]);
  if (key) throw new Failure(`--${flagName(key)} needs --session: without it the server ends after one call`);
}

async function forPeople(result: JsonObject): Promise<string> {
  const text = (await import("../inspect/pretty.ts")).pretty(result);
  // A tool's result may have other members of any name.
  const tools = result.content ? [] : itemsOf(result, "tools");
  if (tools.length === 0) return text;
  const { costOf, describeCost } = await import("../catalog/cost.ts");
  return `${text}\n\n${describeCost(costOf(tools))}`;
}

async function printerFor({ options, host }: OneShotInvocation): Promise<(result: JsonObject) => Promise<void>> {
  const print = async (result: JsonObject) =>
    void host.stdout.write(`${options.pretty ? await forPeople(result) : stringifyExact(result, 2)}\n`);
  if (!options.saveDir) return print;
  const { BinarySaver } = await import("../inspect/save-binary.ts");
  const saver = new BinarySaver(resolve(host.cwd, options.saveDir), (line) => host.stderr.write(`${line}\n`));
  return async (result) => {
    let shown = result;
    try {
      shown = saver.save(result);
    } finally {
      // The call has run and may not be repeatable, so a failed write does not lose its result.
      await print(shown);
    }
  };
}

/** Runs one operation and prints its result. In a session, `operation` is made and run by the session's process. */
export async function inspectOnce(invocation: OneShotInvocation, operation: () => Promise<Operation>): Promise<number> {
  const { options, session, host } = invocation;
  if (options.session) {
    const { runInNamedSession, requireSameServer } = await import("../app/session-target.ts");
    if (!session) return runInNamedSession(invocation, options.session, invocation.argv);
    await requireSameServer(invocation, session);
    if (options.rebuild) await (await import("../sessions/connection.ts")).restartSession(session, false, host.signal);
  } else refuseSessionFlags(invocation);

  const work = await operation();
  const print = await printerFor(invocation);
  const inspector = await inspectorFor(invocation, session);
  try {
    const result = await inspector.run(work, host.signal);
    await print(result);
    await inspector.close();
    return result.isError === true ? EXIT_TOOL_ERROR : 0;
  } catch (error) {
    // Closed first, so that the server's final output is in the error.
    await inspector.close();
    if (!(error instanceof InvalidResult)) throw inspector.explain(error);
    await print(error.result);
    throw error;
  }
}
