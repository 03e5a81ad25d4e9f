#!/usr/bin/env node
import { fstatSync, writeFileSync, writeSync } from "node:fs";
import { Writable } from "node:stream";
import { withBackpressure } from "./base/bun.ts";
import { cacheCompiledCode } from "./base/code-cache.ts";
import { errnoOf, Failure, messageOf } from "./base/failure.ts";
import { errorText, run } from "./cli/run.ts";

/** How long to wait at exit for an unread stderr, or for an unread stdout after a signal. */
const FLUSH_TIMEOUT_MS = 300;
const CLIENT_CHECK_MS = 500;

cacheCompiledCode(process.argv[2]);

const stop = new AbortController();
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
  // A second signal does not wait: the watchdog ends what is left.
  process.on(signal, () => (stop.signal.aborted ? process.exit(1) : stop.abort()));
}

/** The standard streams are opened only on use, since each costs start-up time. */
let stdout: Writable | undefined;
let stderr: Writable | undefined;

function openStdout(): Writable {
  stdout ??= (fstatSync(1).isFile() ? stdoutFile() : withBackpressure(process.stdout)).on("error", onStdoutError);
  return stdout;
}

function openStderr(): Writable {
  stderr ??= withBackpressure(process.stderr).on("error", () => {});
  return stderr;
}

/** Node's own stream reports success for a write that a full disk has cut short. */
const stdoutFile = () =>
  new Writable({
    write(chunk, _, done) {
      try {
        writeFileSync(1, chunk);
      } catch (error) {
        return done(error as Error);
      }
      done();
    },
  });

/** These mean that the reader closed stdout, which is not a failure. */
const READER_CLOSED: unknown[] = ["EPIPE", "ECONNRESET", "ENOTCONN", "EOF", "ERR_STREAM_DESTROYED"];
let outputLost = false;

function onStdoutError(error: Error): void {
  if (!outputLost && !READER_CLOSED.includes(errnoOf(error))) {
    outputLost = true;
    const report = `Cannot write to stdout: ${messageOf(error)}`;
    openStderr().write(errorText(report, process.argv[2] === "inspect"));
  }
  stop.abort();
}

/** An empty write detects a closed socket. A closed pipe is detected only at the next real write. */
function stopIfStdoutClosed(): void {
  try {
    writeSync(1, Buffer.alloc(0));
  } catch (error) {
    if (errnoOf(error) === "EPIPE") stop.abort();
  }
}

try {
  process.cwd();
} catch (error) {
  // Fail only when the directory is needed, since a command with no relative paths can still work.
  if (errnoOf(error) === "ENOENT") {
    process.cwd = () => {
      throw new Failure("The current directory has been deleted.", {
        remedy: "Change to one that exists. If it was made anew, enter it again.",
      });
    };
  }
}

/** An internal error on one message must not end a client's connection. */
function survivesErrors(): void {
  process.on("uncaughtException", (error) =>
    openStderr().write(`reloaderoo: internal error: ${error?.stack ?? error}\n`),
  );
}

const code = await run(process.argv.slice(2), {
  get stdin() {
    survivesErrors();
    // A command that serves a client ends with it.
    if (process.platform !== "win32") setInterval(stopIfStdoutClosed, CLIENT_CHECK_MS).unref();
    return process.stdin;
  },
  get stdout() {
    return openStdout();
  },
  get stderr() {
    return openStderr();
  },
  get cwd() {
    return process.cwd();
  },
  env: process.env,
  survivesErrors,
  readInput: async (path) => (await import("./config/read-text.ts")).readInput(path),
  signal: stop.signal,
});

const flushed = (stream: Writable | undefined) =>
  stream?.writableLength ? new Promise((resolve) => stream.write("", resolve)) : undefined;
const exit = () => process.exit(outputLost ? 1 : code);
const exitSoon = () => setTimeout(exit, FLUSH_TIMEOUT_MS);
stop.signal.addEventListener("abort", exit);
if (stop.signal.aborted) exitSoon();
await flushed(stdout);
// A failed write is reported a moment after it.
await new Promise((resolve) => setImmediate(resolve));
exitSoon();
await flushed(stderr);
exit();
