import { attempt } from "../base/attempt.ts";
import { Failure } from "../base/failure.ts";
import type { LogLevel } from "../base/log.ts";
import type { Exit } from "../child/child.ts";
import type { Command } from "../child/command.ts";
import type { Build } from "../config/plan.ts";
import { blamesHook } from "../runtime/inject.ts";
import type { StdioOptions } from "../transport/stdio.ts";
import { runBuild, runStep } from "./build.ts";
import { BuildTrace, withTrace } from "./build-trace.ts";
import { LastBuild } from "./last-build.ts";
import { PackageScripts } from "./package-scripts.ts";
import { ResidentCompilers } from "./resident-compiler.ts";

/** The server's start and first calls go before the record. */
const SAVE_AFTER_MS = 1000;

export interface BuildSettings {
  /** Whether `tsc` may stay running. */
  resident: boolean;
  /** Whether the build's processes may be given preloads. */
  hooks: boolean;
  /** These are all of the plan's builds, so that their success can spare the next start. */
  isWhole: boolean;
  /** Adds the watcher's hooks, if the command can have them. */
  withHooks?(command: Command): Command | undefined;
  /** Gets the files that the builds have read since that time, whether they succeeded or not. */
  read?(paths: string[], sinceMs: number): void;
}

/** Runs builds step by step. It owns the resident compilers, and writes the record of the last build. */
export class Builder {
  private readonly scripts = new PackageScripts();
  private compilers: ResidentCompilers | undefined;
  private readonly closing = new AbortController();
  private warming: Promise<void> | undefined;
  private unsaved: { record: LastBuild; trace: BuildTrace; timer: NodeJS.Timeout } | undefined;
  /** A build has failed because of a hook, and all run without from then on. */
  private refusesHooks = false;

  constructor(
    private readonly stdio: StdioOptions,
    private readonly report: (level: LogLevel, message: string) => void,
  ) {}

  async run(builds: Build[], settings: BuildSettings, signal: AbortSignal, succeeded?: (build: Build) => void) {
    clearTimeout(this.unsaved?.timer);
    this.unsaved = undefined;
    const record = new LastBuild(builds);
    record.forget();
    await this.warming;
    await this.configureCompilers(settings);
    const trace = this.mayTrace(settings)
      ? attempt(() => new BuildTrace(builds.map(({ command }) => command)))
      : undefined;
    try {
      for (const build of builds) {
        const run = () => runBuild(build, this.stdio, signal, (stop) => this.runSteps(build, settings, trace, stop));
        await run().catch((error) => {
          if (this.refusesHooks || !settings.hooks || !blamesHook(Failure.from(error).report)) throw error;
          this.refusesHooks = true;
          this.report("warning", "The build cannot run with reloaderoo's hook, so it runs without.");
          return run();
        });
        succeeded?.(build);
      }
    } finally {
      trace?.end();
      if (trace) settings.read?.(trace.inputs(), trace.startMs);
    }
    if (trace && settings.isWhole && !this.refusesHooks)
      this.unsaved = { record, trace, timer: setTimeout(() => this.save(), SAVE_AFTER_MS).unref() };
  }

  /** After a skipped build, gets ready in the background for the first that is not. */
  warmUp(builds: Build[], settings: BuildSettings): void {
    const warm = async () => {
      await this.configureCompilers(settings);
      for (const { command } of builds)
        for await (const step of this.scripts.stepsOf(command, this.closing.signal))
          await this.compilers?.warmUp(this.withPreloads(step, settings));
    };
    // The build itself will meet the same trouble, and report it.
    this.warming = warm().catch(() => {});
  }

  async close(): Promise<void> {
    this.closing.abort();
    this.save();
    await Promise.all([this.compilers?.close(), this.warming]);
  }

  private async configureCompilers({ resident }: BuildSettings): Promise<void> {
    if (resident && !this.closing.signal.aborted) this.compilers ??= new ResidentCompilers();
    else {
      await this.compilers?.close();
      this.compilers = undefined;
    }
  }

  private async runSteps(build: Build, settings: BuildSettings, trace: BuildTrace | undefined, signal: AbortSignal) {
    let exit: Exit = { code: 0, signal: null };
    for await (const step of this.scripts.stepsOf(build.command, signal)) {
      signal.throwIfAborted();
      trace?.steps.push(step);
      const command = this.withPreloads(step, settings);
      exit = (await this.compile(command, signal)) ?? (await runStep(command, this.stdio, signal));
      if (exit.code !== 0) break;
    }
    return exit;
  }

  private async compile(step: Command, signal: AbortSignal): Promise<Exit | undefined> {
    const compiled = await this.compilers?.run(step, signal);
    signal.throwIfAborted();
    if (!compiled) return undefined;
    const writer = this.stdio.ring.createWriter("build");
    // In lines, so that the first errors can be set aside before the ring forgets them.
    for (const line of compiled.output.split(/(?<=\n)/)) writer.write(Buffer.from(line));
    writer.end();
    if (compiled.output) this.stdio.echo?.(Buffer.from(compiled.output));
    return { code: compiled.code, signal: null };
  }

  private mayTrace({ hooks }: BuildSettings): boolean {
    return hooks && !this.refusesHooks && process.platform !== "win32";
  }

  private withPreloads(step: Command, settings: BuildSettings): Command {
    const hooked = (!this.refusesHooks && settings.withHooks?.(step)) || step;
    return this.mayTrace(settings) ? withTrace(hooked) : hooked;
  }

  private save(): void {
    if (!this.unsaved) return;
    const { record, trace, timer } = this.unsaved;
    this.unsaved = undefined;
    clearTimeout(timer);
    const stamps = attempt(() => trace.stamps());
    if (stamps) record.save(stamps, trace.inputs());
  }
}
