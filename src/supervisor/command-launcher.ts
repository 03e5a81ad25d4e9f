import type { LogLevel } from "../base/log.ts";
import { BuildState } from "../build/build-state.ts";
import type { Builder, BuildSettings } from "../build/builder.ts";
import { LastBuild } from "../build/last-build.ts";
import type { Child } from "../child/child.ts";
import type { Command } from "../child/command.ts";
import { commandLine, mentionsPython } from "../child/command.ts";
import { type DebuggerState, debuggerOf } from "../child/debugger.ts";
import { locksItsBuild } from "../child/windows.ts";
import type { Build, Plan } from "../config/plan.ts";
import { isExternal } from "../config/plan.ts";
import type { Connection, HttpServer } from "../mcp/connection.ts";
import type { WarmPool } from "../runtime/warm-pool.ts";
import type { Ports } from "../transport/http/server.ts";
import { connectionTo, type StdioOptions, startServer } from "../transport/stdio.ts";
import type { Watch } from "../watch/watch.ts";
import { dropAllOutdatedBytecode, dropOutdatedBytecode } from "./bytecode.ts";
import type { Launcher, PrepareOptions } from "./interfaces.ts";
import type { ReloadEvent } from "./supervisor.ts";

const WITHOUT_HOOK = "so any watched file that changes reloads it before the next call.";

export interface LauncherOptions {
  /** Asked at each reload, because env files and the config may have changed. */
  nextPlan(): Promise<Plan>;
  /** The same in every plan of a run. */
  isWatching: boolean;
  stdio: StdioOptions;
  report(level: LogLevel, message: string): void;
  reload(event: ReloadEvent): void;
}

/** Builds and launches real commands. It owns the watcher and the warm spare, which each plan configures. */
export class CommandLauncher implements Launcher {
  readonly checkFiles: Launcher["checkFiles"];
  private watch: Watch | undefined;
  private warm: WarmPool | undefined;
  private readonly buildState = new BuildState();
  /** Set by `prepare`, which comes before every `launch`. */
  private plan!: Plan;
  private last: { child: Child; command: Command; hasHooks: boolean } | undefined;
  private builder: Builder | undefined;
  private ports: Ports | undefined;
  private hasPrepared = false;
  /** The server has failed because of a hook, and runs without from then on. */
  private refusesHooks = false;
  private hasSaidNoHook = false;

  constructor(private readonly options: LauncherOptions) {
    // Before the first plan there is no server, so nothing can be out of date.
    if (options.isWatching) this.checkFiles = (done, kind) => (this.watch ? this.watch.checkFiles(done, kind) : done());
  }

  get serverIsCurrent(): boolean {
    return this.watch?.serverIsCurrent ?? false;
  }

  async prepare(signal: AbortSignal, options: PrepareOptions): Promise<void> {
    await this.planAndBuild(signal, options);
    this.warm?.expectLaunch();
  }

  private async planAndBuild(signal: AbortSignal, options: PrepareOptions): Promise<void> {
    const isFirst = !this.hasPrepared;
    this.hasPrepared = true;
    this.buildState.addEdits(this.watch?.beginAttempt() ?? []);
    if (options.rebuildAll) this.buildState.forgetAll();
    this.plan = await this.options.nextPlan();
    const { builds } = this.plan;
    await Promise.all([this.configureWatch(), this.configureWarm()]);
    const due = this.buildState.takeDue(builds);
    if (due.length === 0 || signal.aborted) return;
    const { stdio, report } = this.options;
    this.builder ??= new (await import("../build/builder.ts")).Builder(stdio, report);
    const checkedMs = Date.now();
    const inputs = isFirst && !this.plan.options.rebuild && new LastBuild(builds).inputsIfCurrent();
    if (inputs) {
      this.watch?.followInputs(inputs, checkedMs);
      report("info", "Nothing has changed since the last build, so it is skipped");
      for (const build of builds) this.buildState.succeeded(build);
      if (this.watch) this.builder.warmUp(builds, this.buildSettings(builds));
    } else await this.build(this.builder, due, signal, options);
  }

  async launch(): Promise<Connection | HttpServer> {
    const { server, address } = this.plan;
    const { stdio } = this.options;
    if (!address) return connectionTo(await this.startProcess(server), stdio);
    const { endpointOf, httpServer, Ports } = await import("../transport/http/server.ts");
    if (isExternal(this.plan)) return httpServer(endpointOf(address), { isRenewed: true });
    this.ports ??= new Ports();
    const { command, endpoint } = await this.ports.assign(server, address);
    return httpServer(endpoint, { isRenewed: true }, { child: await this.startProcess(command), stdio });
  }

  async started(cameUp: boolean): Promise<void> {
    const { watch, last, options } = this;
    this.warm?.prepareNext(cameUp, this.plan.options.warmSkip);
    await watch?.endStep();
    if (!last?.hasHooks) return;
    if (!cameUp && this.dropHooksIfBlamed(last.child.output("stderr").join("\n")))
      options.reload({ kind: "save", cause: "Starting the server without the hook" });
    if (!cameUp || watch?.isHooked || this.hasSaidNoHook) return;
    this.hasSaidNoHook = true;
    options.report("notice", `No hook reports from the server, ${WITHOUT_HOOK}`);
  }

  debuggerState(): DebuggerState {
    return this.last && debuggerOf(this.last.child, this.last.command);
  }

  reloadEnded(): void {
    this.watch?.reloadEnded();
  }

  async close(): Promise<void> {
    this.watch?.close();
    await Promise.all([this.warm?.close(), this.builder?.close()]);
  }

  private async startProcess(server: Command): Promise<Child> {
    const { watch, last } = this;
    // A hook has told the watcher of every module in use. Without one, any may have been edited unseen.
    if (last && !watch?.isHooked && mentionsPython(commandLine(server))) dropAllOutdatedBytecode(server.cwd);
    watch?.beginStart().forEach(dropOutdatedBytecode);
    const hooked = this.refusesHooks ? undefined : watch?.withHooks(server, "server");
    const command = hooked ?? server;
    const child = await (this.warm?.launch(command) ?? startServer(command, this.options.stdio));
    this.last = { child, command, hasHooks: hooked !== undefined };
    watch?.serverStarted(child.mark);
    this.options.stdio.ring.add("system", `Server started (PID: ${child.pid})`);
    return child;
  }

  private async configureWatch(): Promise<void> {
    const { isWatching, reload, report } = this.options;
    if (!isWatching) return;
    const [{ Watch }, { watchSettingsOf }] = await Promise.all([
      import("../watch/watch.ts"),
      import("../watch/settings.ts"),
    ]);
    const settings = watchSettingsOf(this.plan);
    if (this.watch) this.watch.configure(settings);
    else this.watch = new Watch(settings, { reload: (event) => reload({ ...event, kind: "save" }), report });
  }

  private async configureWarm(): Promise<void> {
    const { stdio, report } = this.options;
    if (this.plan.options.warm) this.warm ??= new (await import("../runtime/warm-pool.ts")).WarmPool(stdio, report);
    else {
      await this.warm?.close();
      this.warm = undefined;
    }
  }

  private async build(builder: Builder, due: Build[], signal: AbortSignal, options: PrepareOptions): Promise<void> {
    if (locksItsBuild(process.platform, this.plan.server))
      await Promise.all([options.stopServer(), this.warm?.stopSpare()]);
    this.watch?.beginBuild();
    try {
      await builder.run(due, this.buildSettings(due), signal, (build) => this.buildState.succeeded(build));
    } finally {
      await this.watch?.endStep();
    }
  }

  private buildSettings(due: Build[]): BuildSettings {
    const { project, options, builds } = this.plan;
    return {
      resident: project.residentCompiler ?? true,
      hooks: options.hooks,
      isWhole: due.length === builds.length,
      withHooks: (command) => this.watch?.withHooks(command, "build"),
      read: (paths, sinceMs) => this.watch?.followInputs(paths, sinceMs),
    };
  }

  private dropHooksIfBlamed(output: string): boolean {
    if (!this.watch?.blamesHook(output)) return false;
    this.refusesHooks = true;
    this.options.report("warning", `The server cannot run with reloaderoo's hook, ${WITHOUT_HOOK}`);
    return true;
  }
}
