import type { Host } from "../base/host.ts";
import type { JsonObject } from "../base/record.ts";
import type { replyOptions, serverOptions } from "../config/inspect-options.ts";
import { buildLimitMs, type Plan } from "../config/plan.ts";
import { Inspector } from "../inspect/inspector.ts";
import { type Ask, repliesFrom } from "../inspect/replies.ts";
import { type Joining, requireCapabilities, sessionTarget } from "../sessions/connection.ts";
import type { Session } from "../sessions/session.ts";
import { resolveTarget, type ServerChoice } from "./target.ts";

export type InspectorChoice = ServerChoice<typeof serverOptions & typeof replyOptions> & { host: Host };

/** `proxied` is the plan of a server behind a proxy. Its build is part of the wait, where a one-shot's comes before. */
export const inspectorOptionsFor = ({ options, given }: InspectorChoice, proxied: Plan | undefined) => ({
  era: options.era,
  timeoutMs: given.timeout ?? options.timeout + (proxied ? buildLimitMs(proxied) : 0),
  progressExtends: given.timeout === undefined,
  logLevel: given.logLevel,
  meta: options.meta,
});

/** A client of a session that is no terminal. */
export interface Caller extends Joining {
  /** Declared where it is the server's first client. */
  capabilities?: JsonObject;
  ask?: Ask;
}

/** An inspector for the named server, or for the session that the command runs in. */
export async function inspectorFor(
  choice: InspectorChoice,
  session?: Session,
  caller: Caller = {},
): Promise<Inspector> {
  const { options, host } = choice;
  const { capabilities } = options;
  const echo = options.quiet ? undefined : (text: string) => void host.stderr.write(text);
  const replies = repliesFrom(
    { ...options, capabilities: { ...caller.capabilities, ...capabilities } },
    host.cwd,
    session !== undefined,
    caller.ask,
  );
  const target = session
    ? {
        ...sessionTarget(session, { ...caller, echo }),
        afterConnect: () => capabilities && requireCapabilities(session, capabilities),
      }
    : await resolveTarget(choice);
  return new Inspector(target, {
    ...inspectorOptionsFor(choice, session?.app.plan),
    replies,
    show: (line) => echo?.(`${line}\n`),
  });
}
