#!/usr/bin/env node
import { fstatSync, writeFileSync, writeSync } from "node:fs";
import { Writable } from "node:stream";
import { metered } from "./base/bun.ts";
import { errnoOf, Failure, messageOf } from "./base/failure.ts";
import { errorText, run } from "./cli/run.ts";

/** How long we wait for an unread stderr, or for an unread stdout after a signal. */
const LAST_OUTPUT_MS = 300;
const CLIENT_CHECK_MS = 500;

const stop = new AbortController();
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
  // A second signal does not wait: the watchdog ends what is left.
  process.on(signal, () => (stop.signal.aborted ? process.exit(1) : stop.abort()));
}

/** The standard streams are opened only on use, since each costs start-up time. */
const opened = new Map<string, Writable>();
function open(name: "stdout" | "stderr", onError: (error: Error) => void): Writable {
  if (!opened.has(name)) {
    const stream = name === "stdout" && fstatSync(1).isFile() ? stdoutFile() : metered(process[name]);
    opened.set(name, stream.on("error", onError));
  }
  return opened.get(name) as Writable;
}

/** Node's own stream takes a write that a full disk has cut short for a whole one. */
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

/** A reader that has left wants no more, which is no failure of ours. */
const READER_LEFT: unknown[] = ["EPIPE", "ECONNRESET", "ENOTCONN", "EOF", "ERR_STREAM_DESTROYED"];
let outputLost = false;

function onStdoutError(error: Error): void {
  if (!outputLost && !READER_LEFT.includes(errnoOf(error))) {
    outputLost = true;
    const report = `Cannot write to stdout: ${messageOf(error)}`;
    open("stderr", () => {}).write(errorText(report, process.argv[2] === "inspect"));
  }
  stop.abort();
}

/** An empty write is how an idle socket shows that it was closed. A plain pipe shows it at the next real one. */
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
  // Every relative path leads here, and a command that has none can still work.
  if (errnoOf(error) === "ENOENT") {
    process.cwd = () => {
      throw new Failure("The current directory has been deleted.", {
        remedy: "Change to one that exists. If it was made anew, enter it again.",
      });
    };
  }
}

const code = await run(process.argv.slice(2), {
  get stdin() {
    // A fault of ours with one message must not cost the client its connection.
    process.on("uncaughtException", (error) =>
      open("stderr", () => {}).write(`reloaderoo: internal error: ${error?.stack ?? error}\n`),
    );
    // A command that serves a client ends with it.
    if (process.platform !== "win32") setInterval(stopIfStdoutClosed, CLIENT_CHECK_MS).unref();
    return process.stdin;
  },
  get stdout() {
    return open("stdout", onStdoutError);
  },
  get stderr() {
    return open("stderr", () => {});
  },
  get cwd() {
    return process.cwd();
  },
  env: process.env,
  readInput: async (path) => (await import("./config/read-text.ts")).readInput(path),
  signal: stop.signal,
});

const flushed = (stream: Writable | undefined) =>
  stream?.writableLength ? new Promise((resolve) => stream.write("", resolve)) : undefined;
const exit = () => process.exit(outputLost ? 1 : code);
const exitSoon = () => setTimeout(exit, LAST_OUTPUT_MS);
stop.signal.addEventListener("abort", exit);
if (stop.signal.aborted) exitSoon();
await flushed(opened.get("stdout"));
// A failed write is reported a moment after it.
await new Promise((resolve) => setImmediate(resolve));
exitSoon();
await flushed(opened.get("stderr"));
exit();
