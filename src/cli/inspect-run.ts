import { Failure } from "../base/failure.ts";
import type { JsonObject } from "../base/record.ts";
import {
  type outputOptions,
  type replyOptions,
  type serverOptions,
  sessionOptions,
} from "../config/inspect-options.ts";
import { flagName } from "../config/option.ts";
import { buildLimitMs } from "../config/plan.ts";
import { RefusedResult } from "../inspect/call-tool.ts";
import { Inspector } from "../inspect/inspector.ts";
import type { Operation } from "../inspect/operations.ts";
import { repliesFrom } from "../inspect/replies.ts";
import { stringifyExact } from "../jsonrpc/exact.ts";
import { sessionTarget } from "../sessions/session.ts";
import type { Invocation } from "./command.ts";
import { resolveTarget } from "./inspect-target.ts";

const EXIT_TOOL_ERROR = 5;

type Reaching = typeof serverOptions & typeof replyOptions;
export type OneShotInvocation = Invocation<Reaching & typeof sessionOptions & typeof outputOptions>;

export async function inspectorFor(invocation: Invocation<Reaching>): Promise<Inspector> {
  const { options, given, session, host } = invocation;
  const echo = options.quiet ? undefined : (text: string) => void host.stderr.write(text);
  const replies = repliesFrom(options, host.cwd, session !== undefined);
  return new Inspector(session ? sessionTarget(session, echo) : await resolveTarget(invocation), {
    era: options.era,
    // A session's build is part of the wait for its server, where a one-shot's comes before.
    timeoutMs: given.timeout ?? options.timeout + (session ? buildLimitMs(session.plan) : 0),
    progressExtends: given.timeout === undefined,
    logLevel: given.logLevel,
    replies,
    show: (line) => echo?.(`${line}\n`),
  });
}

function refuseSessionFlags({ given }: OneShotInvocation): void {
  const key = (Object.keys(sessionOptions) as (keyof typeof sessionOptions)[]).find((each) => given[each]);
  if (key) throw new Failure(`--${flagName(key)} needs --session: without it the server ends after one call`);
}

/** Runs one operation and prints its result. In a session, `operation` is made and run by the session's process. */
export async function inspectOnce(invocation: OneShotInvocation, operation: () => Promise<Operation>): Promise<number> {
  const { options, session, host } = invocation;
  if (options.session) {
    if (!session) return (await import("./inspect-session.ts")).runInSession(invocation, options.session);
    await (await import("./same-server.ts")).requireSameServer(invocation, session);
  } else refuseSessionFlags(invocation);

  const work = await operation();
  const inspector = await inspectorFor(invocation);
  const print = async (result: JsonObject) => {
    const text = options.pretty ? (await import("../inspect/pretty.ts")).pretty(result) : stringifyExact(result, 2);
    host.stdout.write(`${text}\n`);
  };
  try {
    const result = await inspector.run(work, host.signal);
    await print(result);
    await inspector.close();
    return result.isError === true ? EXIT_TOOL_ERROR : 0;
  } catch (error) {
    // Closed first, so that the server's last words have arrived.
    await inspector.close();
    if (!(error instanceof RefusedResult)) throw inspector.explain(error);
    await print(error.result);
    throw error;
  }
}
