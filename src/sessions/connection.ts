import { unlessAborted } from "../base/time.ts";
import { isOutput } from "../child/log-line.ts";
import { replyOptions } from "../config/inspect-options.ts";
import { defaultsOf } from "../config/option.ts";
import type { Target } from "../inspect/inspector.ts";
import { repliesFrom } from "../inspect/replies.ts";
import { streamPair } from "../jsonrpc/stream-pair.ts";
import { McpClient } from "../mcp/client.ts";
import { explainSilence } from "../transport/silence.ts";
import type { Session } from "./session.ts";

const EVIDENCE_LINES = 20;

/** The session's server, reached as a terminal client of its proxy. `echo` gets what the server prints meanwhile. */
export function sessionTarget({ app: { proxy, ring } }: Session, echo?: (text: string) => void): Target {
  return {
    isShared: true,
    async open() {
      const [ours, theirs] = streamPair();
      const client = proxy.connect("terminal", theirs);
      void client.ended.then(() => proxy.disconnect(client));
      const firstCursor = ring.cursor;
      const stopEchoing = ring.follow((newLines) => {
        if (echo) for (const { text } of newLines().filter(isOutput)) echo(`${text}\n`);
      });
      const printed = () => ring.since(firstCursor).filter((line) => isOutput(line) && line.cursor > firstCursor);
      const evidence = () =>
        printed()
          .slice(-EVIDENCE_LINES)
          .map(({ text }) => text)
          .join("\n");
      const never = new Promise<never>(() => {});
      return {
        peer: ours,
        lost: never,
        ended: never,
        evidence,
        silenceHint: (wire) => explainSilence("", evidence(), wire),
        async close() {
          stopEchoing();
          ours.output.end();
          return true;
        },
      };
    },
  };
}

/** A server cannot become ready without a client's handshake, so this connects to it too. */
export async function restartSession(session: Session, force: boolean, signal: AbortSignal): Promise<string> {
  const restarted = session.app.proxy.restart(force, session.known);
  const replies = repliesFrom(defaultsOf(replyOptions), ".", true);
  const client = new McpClient(sessionTarget(session).open, { era: "auto", replies });
  client
    .connect()
    .then(() => client.request("tools/list", undefined, signal))
    .catch(() => {});
  return unlessAborted(
    restarted.finally(() => client.close()),
    signal,
  );
}
