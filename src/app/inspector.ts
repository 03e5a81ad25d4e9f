import type { Host } from "../base/host.ts";
import type { replyOptions, serverOptions } from "../config/inspect-options.ts";
import { buildLimitMs } from "../config/plan.ts";
import { Inspector } from "../inspect/inspector.ts";
import { repliesFrom } from "../inspect/replies.ts";
import { sessionTarget } from "../sessions/connection.ts";
import type { Session } from "../sessions/session.ts";
import { resolveTarget, type ServerChoice } from "./target.ts";

/** An inspector for the named server, or for the session that the command runs in. */
export async function inspectorFor(
  choice: ServerChoice<typeof serverOptions & typeof replyOptions> & { host: Host },
  session?: Session,
): Promise<Inspector> {
  const { options, given, host } = choice;
  const echo = options.quiet ? undefined : (text: string) => void host.stderr.write(text);
  const replies = repliesFrom(options, host.cwd, session !== undefined);
  return new Inspector(session ? sessionTarget(session, echo, options.capabilities) : await resolveTarget(choice), {
    era: options.era,
    // A session's build is part of the wait for its server, where a one-shot's comes before.
    timeoutMs: given.timeout ?? options.timeout + (session ? buildLimitMs(session.app.plan) : 0),
    progressExtends: given.timeout === undefined,
    logLevel: given.logLevel,
    replies,
    meta: options.meta,
    show: (line) => echo?.(`${line}\n`),
  });
}
