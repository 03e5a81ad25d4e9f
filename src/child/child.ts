import { type ChildProcessWithoutNullStreams, type SpawnOptions, spawn } from "node:child_process";
import { once } from "node:events";
import type { Readable, Writable } from "node:stream";
import { collectAfter, withBackpressure } from "../base/bun.ts";
import { errnoOf, Failure, messageOf } from "../base/failure.ts";
import { excerpt } from "../base/text.ts";
import { sleep, within } from "../base/time.ts";
import { type Command, locateProgram, requireDirectory } from "./command.ts";
import type { LogStream } from "./log-line.ts";
import type { LogRing } from "./log-ring.ts";
import { type Tree, treeOf } from "./tree.ts";
import { guard, OWNER_MARK, startWatchdog } from "./watchdog.ts";

/** A grandchild can hold the pipes open for ever, so the last output is awaited only briefly. */
const DRAIN_TIMEOUT_MS = 100;
const AFTER_KILL_MS = 1000;
/** Most descendants exit within a millisecond of their parent. Polling slows to this interval for the rest. */
const LONGEST_POLL_MS = 20;

export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
}

export const describeExit = ({ code, signal }: Exit): string =>
  signal ? `was terminated by signal ${signal}` : `exited with code ${code}`;

/** How long a tree gets after the end of its stdin, and then after SIGTERM. */
export interface Grace {
  stdinMs: number;
  termMs: number;
}

export const RELOAD_GRACE: Grace = { stdinMs: 500, termMs: 3000 };
/** Clients follow their SIGTERM with SIGKILL after one second. */
export const SHUTDOWN_GRACE: Grace = { stdinMs: 300, termMs: 500 };

export interface ChildOptions {
  ring: LogRing;
  /** The log stream for each output. Without an entry, the caller reads stdout itself. */
  capture: { stdout?: LogStream; stderr: LogStream };
  /** Also gets the captured output, unchanged. */
  echo?: ((chunk: Buffer) => void) | undefined;
  /** Lets processes that leave the group, such as a compiler's daemon, live until we end. */
  spareDaemons?: boolean;
  /** Leaves its output in the pipes until `startCapture`, so that it is not mixed with another server's. */
  holdOutput?: boolean;
}

let spawned = 0;

/** A running program and the tree beneath it. */
export class Child {
  readonly pid: number;
  readonly stdin: Writable;
  readonly exited: Promise<Exit>;
  /** Like `exited`, once the last output has been read. */
  readonly ended: Promise<Exit>;
  private running = true;
  private gone = false;
  private readonly tree: Tree;
  private firstCursor = 0;

  static async start(command: Command, options: ChildOptions): Promise<Child> {
    const windows = process.platform === "win32";
    const launch = windows && !command.shell ? (await import("cross-spawn")).default : spawn;
    const mark = `${OWNER_MARK}${++spawned}`;
    const settings: SpawnOptions = {
      cwd: command.cwd,
      env: { ...command.env, [mark]: "1" },
      shell: command.shell ?? false,
      detached: !windows,
      windowsHide: true,
    };
    // Node's own error for this would quote the value.
    const [unusable] = Object.entries(command.env).find(([, value]) => value?.includes("\0")) ?? [];
    if (unusable)
      throw new Failure(`The variable ${unusable} holds a NUL character, so ${command.program} cannot be given it.`);
    // cross-spawn would hand a missing program to cmd.exe, and the failure would look like the program's own.
    if (launch !== spawn) locateProgram({ ...command, cwd: requireDirectory(command.cwd) });
    startWatchdog();
    const spawnedFromMs = Date.now();
    try {
      const native = launch(command.program, command.args, settings) as ChildProcessWithoutNullStreams;
      if (native.pid === undefined) throw (await once(native, "error"))[0];
      return new Child(native, mark, guard(native.pid, spawnedFromMs), options);
    } catch (error) {
      // The system says ENOENT for a missing folder and for a missing program alike.
      requireDirectory(command.cwd);
      if (!command.shell) locateProgram(command, `spawn ${command.program} ${errnoOf(error)}`);
      throw new Failure(`Cannot start ${command.program}: ${messageOf(error)}`);
    }
  }

  private constructor(
    readonly native: ChildProcessWithoutNullStreams,
    /** The name of an environment variable that its whole tree inherits. */
    readonly mark: string,
    private readonly unguard: () => void,
    private readonly options: ChildOptions,
  ) {
    this.pid = native.pid as number;
    this.tree = treeOf(this.pid, options.spareDaemons ? undefined : mark, () => this.running);
    native.on("error", () => {});
    this.stdin = withBackpressure(native.stdin).on("error", () => {});
    if (!options.holdOutput) this.startCapture();

    const closed = new Promise((resolve) => native.once("close", resolve));
    this.exited = new Promise((resolve) =>
      native.once("exit", (code, signal) => {
        this.running = false;
        resolve({ code, signal });
      }),
    );
    this.ended = this.exited.then((exit) => within(closed, DRAIN_TIMEOUT_MS).then(() => exit));
  }

  startCapture(): void {
    const { ring, capture } = this.options;
    this.firstCursor = ring.cursor;
    this.capture(this.native.stderr, capture.stderr);
    if (capture.stdout) this.capture(this.native.stdout, capture.stdout);
  }

  /** What this process has printed on one stream, as far as the ring still has it. */
  output(stream: LogStream): string[] {
    const lines = this.options.ring.since(this.firstCursor);
    return lines.filter((line) => line.stream === stream).map(({ text }) => text);
  }

  /** The end of its output, for a failure's report. */
  evidence(fullLogHint: string): string {
    const section = (title: string, lines: string[]) =>
      lines.length > 0 ? `${title}:\n${excerpt(lines, "last", fullLogHint)}` : "";
    return section("stderr", this.output("stderr")) || section("stdout", this.output("stdout").slice(-20));
  }

  /** Ends the whole tree. A later call with a shorter grace speeds it up. Returns whether closing stdin sufficed. */
  async stop({ stdinMs, termMs }: Grace): Promise<boolean> {
    if (this.gone) return true;
    const { tree, native } = this;
    this.stdin.end();
    tree.scan();
    const exitedOnEof = await this.waitUntilGone(stdinMs);
    if (!exitedOnEof) {
      tree.signal("SIGTERM");
      if (!(await this.waitUntilGone(termMs))) {
        tree.signal("SIGKILL");
        await this.waitUntilGone(AFTER_KILL_MS);
      }
    }
    this.gone = true;
    this.unguard();
    void this.ended.then(() => {
      for (const stream of [native.stdin, native.stdout, native.stderr]) stream.destroy();
    });
    return exitedOnEof;
  }

  private async waitUntilGone(ms: number): Promise<boolean> {
    const deadline = performance.now() + ms;
    if (this.running && ms > 0) await within(this.exited, ms);
    for (let polls = 0; !this.gone && (this.running || this.tree.hasLiveMembers()); polls++) {
      if (performance.now() >= deadline) return false;
      await sleep(Math.min(1 + polls / 10, LONGEST_POLL_MS));
    }
    return true;
  }

  private capture(output: Readable, stream: LogStream): void {
    const writer = this.options.ring.createWriter(stream);
    output.on("data", (chunk: Buffer) => {
      writer.write(chunk);
      this.options.echo?.(chunk);
      collectAfter(chunk.length);
    });
    output.on("error", () => {}).once("close", writer.end);
  }
}
