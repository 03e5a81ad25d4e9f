import type { LogRing } from "../child/log-ring.ts";
import type { Plan } from "../config/plan.ts";
import type { Target } from "../inspect/inspector.ts";
import { streamPair } from "../jsonrpc/stream-pair.ts";
import type { ReloadProxy } from "../proxy/proxy.ts";

const EVIDENCE_LINES = 20;

/** A running proxy, as a command that runs inside its process sees it. */
export interface Session {
  name: string;
  dir: string;
  inBackground: boolean;
  startedAt: number;
  readonly plan: Plan;
  /** How many terminals are waiting for an answer. */
  readonly openCommands: number;
  proxy: ReloadProxy;
  ring: LogRing;
  stop(): Promise<void>;
}

/** The session's server, reached as a guest of its proxy. `echo` gets what the server prints meanwhile. */
export function sessionTarget({ proxy, ring }: Session, echo?: (text: string) => void): Target {
  const printedSince = (cursor: number) =>
    ring.since(cursor).filter((line) => (line.stream === "stderr" || line.stream === "stdout") && line.cursor > cursor);
  return {
    isShared: true,
    async open() {
      const [ours, theirs] = streamPair();
      proxy.admit(theirs);
      const firstCursor = ring.cursor;
      let shown = firstCursor;
      const stopEchoing = ring.onOutput(() => {
        for (const { text } of echo ? printedSince(shown) : []) echo?.(`${text}\n`);
        shown = ring.cursor;
      });
      const never = new Promise<never>(() => {});
      return {
        streams: ours,
        lost: never,
        ended: never,
        evidence: () =>
          printedSince(firstCursor)
            .slice(-EVIDENCE_LINES)
            .map(({ text }) => text)
            .join("\n"),
        async close() {
          stopEchoing();
          ours.output.end();
          return true;
        },
      };
    },
  };
}
