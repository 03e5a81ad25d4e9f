import { Failure } from "../base/failure.ts";
import { TIMED_OUT, within } from "../base/time.ts";
import { Child, describeExit, type Grace } from "../child/child.ts";
import type { Command } from "../child/command.ts";
import type { LogRing } from "../child/log-ring.ts";
import type { Streams, Wire } from "../jsonrpc/wire.ts";
import { explainSilence } from "./silence.ts";

/** The way to one running server, whatever carries it. */
export interface Connection {
  streams: Streams;
  /** Set when the server is a process of ours. */
  pid?: number;
  /** Set with `pid`: its command line, and what it has printed on either stream. */
  signs?(): { command: string; output: string };
  /** Set when the server is reached over HTTP. */
  url?: string;
  /** Settles the moment that the server is known to be gone. */
  lost: Promise<unknown>;
  /** Follows `lost`, with the reason and the server's last words. */
  ended: Promise<Failure>;
  /** What the server has printed lately. */
  evidence(): string;
  /** Says whether the server left when its input ended. */
  close(grace: Grace): Promise<boolean>;
}

/** A server's stdout closes just before it exits, and the exit code explains more. */
const EXIT_AFTER_OUTPUT_MS = 500;

/** The likeliest reason why a server has not answered its opening. `noise` is stdout that the connection has not kept. */
export function silenceHint(connection: Connection, wire: Wire, noise = ""): string {
  if (connection.url) return `Check that ${connection.url} is an MCP endpoint, and that its server is not paused.`;
  const { command, output } = connection.signs?.() ?? { command: "", output: connection.evidence() };
  return explainSilence({ command, output: `${output}\n${noise}`, unfinished: wire.unfinishedLine(200).trim() });
}

/** What a server has printed lately, and any message that it has begun and not ended. */
export function lastOutput(connection: Connection, wire: Wire): string {
  const unfinished = wire.unfinishedLine(200).trim();
  return [connection.evidence(), unfinished && `stdout, with no newline yet: ${unfinished}`].filter(Boolean).join("\n");
}

export interface StdioOptions {
  ring: LogRing;
  echo?: ((chunk: Buffer) => void) | undefined;
  /** How a reader gets the output that does not fit in a failure. */
  whereTheRestIs: string;
}

export const startServer = (command: Command, { ring, echo }: StdioOptions, holdOutput = false): Promise<Child> =>
  Child.start(command, { ring, echo, holdOutput, capture: { stderr: "stderr" } });

export function connectionTo(child: Child, { whereTheRestIs }: StdioOptions): Connection {
  const { stdout } = child.native;
  const evidence = () => child.evidence(whereTheRestIs);
  const lost = Promise.race([child.exited, new Promise((resolve) => stdout.once("end", resolve))]);
  const ended = lost.then(async () => {
    const exit = await within(child.ended, EXIT_AFTER_OUTPUT_MS);
    const what = exit === TIMED_OUT ? "closed its stdout" : describeExit(exit);
    return new Failure(`The server ${what}.`, { evidence: evidence() });
  });
  return {
    pid: child.pid,
    signs: () => ({
      command: child.native.spawnargs.join(" "),
      output: [...child.output("stderr"), ...child.output("stdout")].map((line) => line.slice(0, 300)).join("\n"),
    }),
    streams: { input: stdout, output: child.stdin },
    lost,
    ended,
    evidence,
    close: (grace) => child.stop(grace),
  };
}
