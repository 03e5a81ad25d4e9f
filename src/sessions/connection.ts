import { Failure } from "../base/failure.ts";
import { isObject, type JsonObject } from "../base/record.ts";
import { unlessAborted } from "../base/time.ts";
import { isOutput } from "../child/log-line.ts";
import type { Target } from "../inspect/inspector.ts";
import { repliesFrom } from "../inspect/replies.ts";
import { sameJson } from "../jsonrpc/equality.ts";
import { stringifyExact } from "../jsonrpc/exact.ts";
import { wirePair } from "../jsonrpc/wire-pair.ts";
import { McpClient } from "../mcp/client.ts";
import { explainSilence } from "../transport/silence.ts";
import type { Session } from "./session.ts";

const EVIDENCE_LINES = 20;

const includes = (whole: unknown, part: unknown): boolean =>
  isObject(whole) && isObject(part)
    ? Object.entries(part).every(([key, value]) => includes(whole[key], value))
    : sameJson(whole, part);

/** In the handshake era a server hears capabilities once, from the first client of the session. */
export function requireCapabilities({ app, status: { name, owner } }: Session, wanted: JsonObject): void {
  const declared = app.proxy.handshakeCapabilities;
  if (declared === undefined || includes(declared, wanted)) return;
  const anew = owner === "background" ? `Run \`reloaderoo session stop ${name}\` first` : "Leave out --session";
  throw new Failure(`--capabilities cannot take effect: the server of session '${name}' has had its handshake.`, {
    evidence: `It was told: ${stringifyExact(declared)}`,
    remedy: `${anew}, or choose another name.`,
  });
}

export interface Joining {
  kind?: "terminal" | "page" | "check";
  /** Gets what the server prints meanwhile. */
  echo?: ((text: string) => void) | undefined;
  /** Gets the client's name, which is its name in the journal. */
  onConnect?(name: string): void;
}

/** The session's server, reached as a client of its proxy. */
export function sessionTarget({ app: { proxy, ring } }: Pick<Session, "app">, joining: Joining = {}): Target {
  const { kind = "terminal", echo, onConnect } = joining;
  return {
    isShared: true,
    ring,
    async open() {
      const [ours, theirs, end] = wirePair();
      const client = proxy.connect(kind, theirs);
      onConnect?.(client.name);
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
          end();
          return true;
        },
      };
    },
  };
}

/** A server cannot become ready without a client's handshake, so this connects to it too. */
export async function restartSession(session: Session, force: boolean, signal: AbortSignal): Promise<string> {
  const restarted = session.app.proxy.restart(force, session.known);
  const replies = repliesFrom({}, ".", true);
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
