import { join } from "node:path";
import { createInterface } from "node:readline";
import { attempt } from "../base/attempt.ts";
import { TIMED_OUT, unlessAborted, within } from "../base/time.ts";
import { Child, SHUTDOWN_GRACE } from "../child/child.ts";
import type { Command } from "../child/command.ts";
import { LogRing } from "../child/log-ring.ts";
import { install } from "../runtime/install.ts";
import { type TscStep, tscStepOf } from "./tsc-step.ts";

/** Each holds a few hundred MiB. */
const MAX_COMPILERS = 4;
/** A step whose compiler has ended this many times in a row, with no answer between, is not given another. */
const MAX_FAILURES = 2;
/** How long an aborted build may go on, to keep the compiler's state. */
const FINISH_MS = 5000;

export interface Compiled {
  code: number;
  output: string;
}

/** One process, which runs one `tsc` command whenever it is asked. */
class ResidentCompiler {
  hasEnded = false;
  private readonly waiting: ((result: Compiled | undefined) => void)[] = [];

  static async start(step: Command, { node, script, args }: TscStep): Promise<ResidentCompiler> {
    const main = join(install(), "tsc-resident.cjs");
    // A check makes so much short-lived garbage that the default young generation is collected several times in each.
    const command = { ...step, program: node, args: ["--max-semi-space-size=32", main, script, ...args], shell: false };
    return new ResidentCompiler(await Child.start(command, { ring: new LogRing(), capture: { stderr: "stderr" } }));
  }

  private constructor(private readonly child: Child) {
    createInterface({ input: child.native.stdout })
      .on("error", () => {})
      .on("line", (line) => {
        const result = attempt(() => JSON.parse(line));
        // Something that the user preloads prints here too.
        if (typeof result?.code !== "number") void this.stop();
        else if (!this.hasEnded) this.waiting.shift()?.(result);
      });
    void child.exited.then(() => this.stop());
  }

  /** Undefined if the process ends first. */
  ask(order: "build" | "dry"): Promise<Compiled | undefined> {
    if (this.hasEnded) return Promise.resolve(undefined);
    this.child.stdin.write(`${order}\n`);
    return new Promise((resolve) => this.waiting.push(resolve));
  }

  async stop(): Promise<void> {
    this.hasEnded = true;
    await this.child.stop({ ...SHUTDOWN_GRACE, stdinMs: 0 });
    for (const resolve of this.waiting.splice(0)) resolve(undefined);
  }
}

interface Slot {
  /** All that the process was started with. */
  setUp: string;
  compiler: Promise<ResidentCompiler | undefined>;
  failures: number;
}

/** The resident compilers of a run, one for each `tsc` step. */
export class ResidentCompilers {
  private readonly slots = new Map<string, Slot>();
  private isClosed = false;

  /** Undefined when the step has to run the ordinary way. */
  async run(step: Command, signal: AbortSignal): Promise<Compiled | undefined> {
    const slot = await this.slotFor(step);
    const compiler = await slot?.compiler;
    if (!slot || !compiler) return undefined;
    const answer = compiler.ask("build");
    try {
      const result = await unlessAborted(answer, signal);
      slot.failures = result ? 0 : slot.failures + 1;
      return result;
    } catch (error) {
      // It must not write while the next build runs.
      if ((await within(answer, FINISH_MS)) === TIMED_OUT) await compiler.stop();
      throw error;
    }
  }

  /** Has the step's compiler load and check the project, writing nothing. */
  async warmUp(step: Command): Promise<void> {
    const compiler = await (await this.slotFor(step))?.compiler;
    void compiler?.ask("dry");
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.all([...this.slots.values()].map(async ({ compiler }) => (await compiler)?.stop()));
  }

  private async slotFor(step: Command): Promise<Slot | undefined> {
    const tsc = tscStepOf(step);
    if (!tsc) return undefined;
    const key = JSON.stringify([step.cwd, tsc.args]);
    const setUp = JSON.stringify([tsc, step.env]);
    const old = this.slots.get(key);
    if (!old && this.slots.size >= MAX_COMPILERS) return undefined;
    const running = await old?.compiler;
    const failures = old?.setUp === setUp ? old.failures : 0;
    if (old?.setUp === setUp && running && !running.hasEnded) return old;
    await running?.stop();
    if (failures >= MAX_FAILURES || this.isClosed) return undefined;
    const slot = { setUp, failures, compiler: ResidentCompiler.start(step, tsc).catch(() => undefined) };
    this.slots.set(key, slot);
    return slot;
  }
}
