/** What `session calls --save` and `session replay` do inside a session's process. */
import type { Host } from "../base/host.ts";
import { asArray, asObject } from "../base/record.ts";
import { HIDDEN } from "../base/secrets.ts";
import { deferred, unlessAborted } from "../base/time.ts";
import { replyOptions, serverOptions } from "../config/inspect-options.ts";
import { defaultsOf, type Values } from "../config/option.ts";
import { list } from "../inspect/operations.ts";
import { type CallEntry, recordedReplies } from "../journal/entry.ts";
import { stringifyExact } from "../jsonrpc/exact.ts";
import { type Replay, replay } from "../sessions/replay.ts";
import type { Session } from "../sessions/session.ts";
import type { TestData } from "../testing/format.ts";
import { saveCalls } from "../testing/save.ts";
import { Variables } from "../testing/variables.ts";
import { type Caller, inspectorFor } from "./inspector.ts";

/** A server that is broken or slow must not keep a call from being saved. */
const LIST_TIMEOUT_MS = 3000;

type Given = Partial<Values<typeof serverOptions & typeof replyOptions>>;

const inspectorIn = (session: Session, given: Given, host: Host, caller?: Caller) =>
  inspectorFor(
    { options: { ...defaultsOf({ ...serverOptions, ...replyOptions }), ...given }, given, serverCommand: [], host },
    session,
    caller,
  );

export async function saveFromSession(
  session: Session,
  path: string,
  entries: CallEntry[],
  host: Host,
): Promise<TestData[]> {
  const inspector = await inspectorIn(session, { quiet: true, timeout: LIST_TIMEOUT_MS }, host);
  const listed = await inspector.run(list("tools"), host.signal).catch(() => undefined);
  await inspector.close();
  // The mask also has the secrets of earlier servers.
  const { plan, journal } = session.app;
  return saveCalls(
    path,
    entries,
    asArray(listed?.tools).map(asObject),
    new Variables(plan.server.env, journal.mask.values),
  );
}

/** What a person should know of the tests that `saveFromSession` has made of these calls. */
export const saveWarnings = (entries: CallEntry[], tests: TestData[]): string[] =>
  tests.flatMap((test, index) => {
    const call = `Call ${entries[index]?.number}`;
    const hasSecret = stringifyExact(test).includes(HIDDEN);
    return [
      test.expect ? [] : `${call} has no result of the server's, so its test only has to succeed.`,
      hasSecret
        ? `${call} holds a secret that is no variable's value as it stands. Replace ${HIDDEN} in its test.`
        : [],
    ].flat();
  });

/** The replies that were recorded with the call count unless others are `given`. */
export async function replayInSession(
  session: Session,
  entry: CallEntry,
  given: Given,
  host: Host,
  signal = host.signal,
  caller?: Caller,
): Promise<Replay> {
  const { sampling, elicitation } = recordedReplies(entry);
  const recorded = {
    samplingReply: sampling && stringifyExact(sampling),
    elicitationReply: elicitation && stringifyExact(elicitation),
  };
  const inspector = await inspectorIn(session, { ...recorded, ...given }, host, caller);
  return replay(entry, inspector, session.app.journal.mask, signal).finally(() => inspector.close());
}

/** The cause of the next reload that ends. */
export async function nextReload({ app }: Session, signal: AbortSignal): Promise<string> {
  const { promise, resolve } = deferred<string>();
  const unsubscribe = app.events.subscribe({ reload: ({ cause }) => resolve(cause) });
  return unlessAborted(promise, signal).finally(unsubscribe);
}
