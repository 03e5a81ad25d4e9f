import type { Readable, Writable } from "node:stream";

/** The process around a command, or a terminal's that has asked a session to run it. */
export interface Host {
  readonly stdin: Readable;
  readonly stdout: Writable;
  readonly stderr: Writable;
  readonly cwd: string;
  env: NodeJS.ProcessEnv;
  /** Aborted by a signal or a closed stdout. */
  signal: AbortSignal;
  /** The text of a file, or of stdin for `-`. */
  readInput(path: string): Promise<string>;
}
