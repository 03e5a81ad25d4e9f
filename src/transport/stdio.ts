import type { Writable } from "node:stream";
import { Failure } from "../base/failure.ts";
import { TIMED_OUT, within } from "../base/time.ts";
import { Child, describeExit } from "../child/child.ts";
import type { Command } from "../child/command.ts";
import type { LogRing } from "../child/log-ring.ts";
import type { Connection } from "../mcp/connection.ts";
import { explainSilence } from "./silence.ts";

/** A server's stdout closes just before it exits, and the exit code explains more. */
const EXIT_AFTER_OUTPUT_MS = 500;

export interface StdioOptions {
  ring: LogRing;
  echo?: ((chunk: Buffer) => void) | undefined;
  /** How a reader gets the output that does not fit in a failure. */
  fullLogHint: string;
  /** Where to show a long build's progress, if a person is watching. */
  terminal?: Writable | undefined;
}

export const startServer = (command: Command, { ring, echo }: StdioOptions, holdOutput = false): Promise<Child> =>
  Child.start(command, {
    ring,
    echo,
    holdOutput,
    capture: { stderr: "stderr", ...(command.port && { stdout: "stdout" }) },
  });

export function connectionTo(child: Child, { fullLogHint }: StdioOptions): Connection {
  const { stdout } = child.native;
  const evidence = () => child.evidence(fullLogHint);
  const lost = Promise.race([child.exited, new Promise((resolve) => stdout.once("end", resolve))]);
  const ended = lost.then(async () => {
    const exit = await within(child.ended, EXIT_AFTER_OUTPUT_MS);
    const what = exit === TIMED_OUT ? "closed its stdout" : describeExit(exit);
    return new Failure(`The server ${what}.`, { evidence: evidence() });
  });
  return {
    pid: child.pid,
    silenceHint(wire, noise = "") {
      const lines = [...child.output("stderr"), ...child.output("stdout")].map((line) => line.slice(0, 300));
      return explainSilence(child.native.spawnargs.join(" "), [...lines, noise].join("\n"), wire);
    },
    peer: { input: stdout, output: child.stdin },
    lost,
    ended,
    evidence,
    close: (grace) => child.stop(grace),
  };
}
