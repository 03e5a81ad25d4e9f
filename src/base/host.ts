import type { Readable, Writable } from "node:stream";

/** A command's streams and environment: this process's, or those of a terminal connected to a session. */
export interface Host {
  readonly stdin: Readable;
  readonly stdout: Writable;
  readonly stderr: Writable;
  readonly cwd: string;
  env: NodeJS.ProcessEnv;
  /** Aborted by a signal or a closed stdout. */
  signal: AbortSignal;
  /** From now on an internal error is reported, and does not end the process. Using `stdin` implies it. */
  survivesErrors?(): void;
  /** The text of a file, or of stdin for `-`. */
  readInput(path: string): Promise<string>;
}
