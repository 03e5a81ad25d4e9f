#!/usr/bin/env node
import { writeSync } from "node:fs";
import type { Writable } from "node:stream";
import { metered } from "./base/bun.ts";
import { errnoOf, Failure } from "./base/failure.ts";
import { run } from "./cli/run.ts";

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
function open(name: "stdout" | "stderr", onError: () => void): Writable {
  if (!opened.has(name)) opened.set(name, metered(process[name]).on("error", onError));
  return opened.get(name) as Writable;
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
    return open("stdout", () => stop.abort());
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
const exit = () => process.exit(code);
const exitSoon = () => setTimeout(exit, LAST_OUTPUT_MS);
stop.signal.addEventListener("abort", exit);
if (stop.signal.aborted) exitSoon();
await flushed(opened.get("stdout"));
exitSoon();
await flushed(opened.get("stderr"));
exit();
