import { Failure } from "../base/failure.ts";
import type { outputOptions, replyOptions, serverOptions, sessionOptions } from "../config/inspect-options.ts";
import { buildLimitMs } from "../config/plan.ts";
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

/** Runs one operation and prints its result. In a session, `operation` is made and run by the session's process. */
export async function inspectOnce(invocation: OneShotInvocation, operation: () => Promise<Operation>): Promise<number> {
  const { options, session, host } = invocation;
  if (options.session) {
    if (!session) return (await import("./inspect-session.ts")).runInSession(invocation, options.session);
    await (await import("./same-server.ts")).requireSameServer(invocation, session);
  } else if (options.watch.length > 0)
    throw new Failure("--watch needs --session: without it the server ends after one call");

  const work = await operation();
  const inspector = await inspectorFor(invocation);
  try {
    const result = await inspector.run(work, host.signal);
    const text = options.pretty ? (await import("../inspect/pretty.ts")).pretty(result) : stringifyExact(result, 2);
    host.stdout.write(`${text}\n`);
    await inspector.close();
    return result.isError === true ? EXIT_TOOL_ERROR : 0;
  } catch (error) {
    // Closed first, so that the server's last words have arrived.
    await inspector.close();
    throw inspector.explain(error);
  }
}
