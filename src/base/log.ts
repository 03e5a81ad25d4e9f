import { closeSync, mkdirSync, openSync, writeSync } from "node:fs";
import { dirname } from "node:path";
import type { Writable } from "node:stream";
import { type ConsolaInstance, createConsola } from "consola/core";
import { Failure, messageOf } from "./failure.ts";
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
  private secrets: string[] = [];
  private file: { path: string; descriptor: number } | undefined;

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

  /** Values that must never appear in our lines. */
  hide(secrets: string[]): void {
    // In a traced message a secret is escaped once, or twice when a tool's text is itself JSON.
    const escaped = (text: string) => JSON.stringify(text).slice(1, -1);
    const forms = secrets.flatMap((secret) => [secret, escaped(secret), escaped(escaped(secret))]);
    this.secrets = [...new Set([...this.secrets, ...forms])].sort((a, b) => b.length - a.length);
  }

  /** How much further to read, before cutting a text, so that no secret is cut in two. */
  get longestSecretBytes(): number {
    return Buffer.byteLength(this.secrets[0] ?? "");
  }

  mask(text: string): string {
    return this.secrets.reduce((masked, secret) => masked.replaceAll(secret, "*".repeat(8)), text);
  }

  /** Writes a whole line of ours, in whatever format. */
  write(unmasked: string): void {
    const line = this.mask(unmasked);
    this.echo(`${line}\n`);
    const { file } = this;
    if (!file) return;
    try {
      writeSync(file.descriptor, `${line}\n`);
    } catch (error) {
      this.file = undefined;
      this.say("error", `Cannot write to the log file ${file.path} (${messageOf(error)}). Logging to stderr only.`);
    }
  }
}
