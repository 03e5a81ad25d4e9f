import { closeSync, mkdirSync, openSync, writeSync } from "node:fs";
import { dirname } from "node:path";
import type { Writable } from "node:stream";
import { type ConsolaInstance, createConsola } from "consola/core";
import { Failure, messageOf } from "./failure.ts";
import { Mask } from "./secrets.ts";
import { MIB } from "./text.ts";

export const LOG_LEVELS = ["debug", "info", "notice", "warning", "error", "critical"] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];

/** A client that never reads our stderr must not fill our memory. */
const UNREAD_STDERR_LIMIT_BYTES = 4 * MIB;

const verbosity = (level: LogLevel) => LOG_LEVELS.length - 1 - LOG_LEVELS.indexOf(level);

/** Our own log. It goes to stderr and to the log file, never to stdout. */
export class Log {
  private readonly consola = createConsola({
    throttle: 0,
    types: Object.fromEntries(LOG_LEVELS.map((level) => [level, { level: verbosity(level), tag: level }])) as never,
    reporters: [
      {
        log: ({ date, tag, args }) =>
          this.write(
            `[${date.toISOString()}] [PID:${process.pid}] [PPID:${process.ppid}] [${tag.toUpperCase().padEnd(8)}] ${args[0]}`,
          ),
      },
    ],
  }) as ConsolaInstance & Record<LogLevel, (message: string) => void>;
  mask = new Mask([]);
  private file: { path: string; descriptor: number; failing?: boolean } | undefined;

  constructor(
    private readonly stderr: Writable,
    level: LogLevel,
  ) {
    this.setLevel(level);
  }

  setLevel(level: LogLevel): void {
    this.consola.level = verbosity(level);
  }

  appendTo(path: string | undefined): void {
    if (path === this.file?.path) return;
    if (this.file) closeSync(this.file.descriptor);
    this.file = undefined;
    if (!path) return;
    try {
      mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      this.file = { path, descriptor: openSync(path, "a", 0o600) };
    } catch (error) {
      throw new Failure(`Cannot open the log file ${path}: ${messageOf(error)}`);
    }
  }

  say(level: LogLevel, message: string): void {
    this.consola[level](message);
  }

  /** Passes a child's output to stderr unchanged. It stays out of the log file. */
  echo = (output: Buffer | string): void => {
    if (this.stderr.writableLength < UNREAD_STDERR_LIMIT_BYTES) this.stderr.write(output);
  };

  /** Adds values that must never appear in our lines. */
  hide(secrets: string[]): void {
    const { values } = this.mask;
    if (secrets.some((secret) => !values.includes(secret))) this.mask = new Mask([...values, ...secrets]);
  }

  /** Writes one formatted line, with secrets masked. */
  write(unmasked: string): void {
    const line = this.mask.hide(unmasked);
    this.echo(`${line}\n`);
    const { file } = this;
    if (!file) return;
    try {
      writeSync(file.descriptor, `${line}\n`);
      file.failing = false;
    } catch (error) {
      // It stays open, because a full disk may have room again by the next line.
      if (file.failing) return;
      file.failing = true;
      this.say("error", `Cannot write to the log file ${file.path} (${messageOf(error)}). Logging to stderr only.`);
    }
  }
}
