import { Failure } from "../base/failure.ts";
import type { LogLevel } from "../base/log.ts";
import type { Child } from "../child/child.ts";
import type { Command } from "../child/command.ts";
import { type DebuggerState, debuggerOf } from "../child/debugger.ts";
import { locksItsBuild } from "../child/windows.ts";
import { type Connection, connectionTo, type StdioOptions, startServer } from "../mcp/connection.ts";
import type { WarmPool } from "../runtime/warm-pool.ts";
import type { Watch } from "../watch/watch.ts";
import { type Build, runBuild } from "./build.ts";
import { BuildState } from "./build-state.ts";
import { dropAllOutdatedBytecode, dropOutdatedBytecode, runsPython } from "./bytecode.ts";
import type { Launcher, PrepareOptions } from "./roles.ts";

const WITHOUT_HOOK = "so any watched file that changes reloads it before the next call.";

export interface Commands {
  server: Command;
  builds: Build[];
}

/** Builds and launches real commands. */
export class CommandLauncher implements Launcher {
  watch: Watch | undefined;
  warm: WarmPool | undefined;
  private readonly buildState = new BuildState();
  private server!: Command;
  private last: { child: Child; command: Command; hasHooks: boolean } | undefined;
  /** The server or the build has failed because of a hook, and runs without from then on. */
  private readonly refusesHooks = new Set<"server" | "build">();
  private hasSaidNoHook = false;

  /** `commands` is asked at each reload, because env files and the config may have changed. */
  constructor(
    private readonly commands: () => Promise<Commands>,
    readonly stdio: StdioOptions,
    private readonly listener: { report(level: LogLevel, message: string): void; retry(cause: string): void },
  ) {}

  get serverIsCurrent(): boolean {
    return this.watch?.serverIsCurrent ?? false;
  }

  async prepare(signal: AbortSignal, options: PrepareOptions): Promise<void> {
    this.buildState.addEdits(this.watch?.beginAttempt() ?? []);
    if (options.build) this.buildState.forgetAll();
    const { server, builds } = await this.commands();
    this.server = server;
    const due = this.buildState.takeDue(builds);
    if (due.length > 0 && !signal.aborted) await this.build(due, signal, options);
    this.warm?.expect(this.withHooks(server, "server") ?? server);
  }

  async launch(): Promise<Connection> {
    const { watch, last } = this;
    // A hook has told the watcher of every module in use. Without one, any may have been edited unseen.
    if (last && !watch?.isHooked && runsPython(this.server)) dropAllOutdatedBytecode(this.server.cwd);
    watch?.beginStart().forEach(dropOutdatedBytecode);
    const hooked = this.withHooks(this.server, "server");
    const command = hooked ?? this.server;
    const child = await (this.warm?.launch(command) ?? startServer(command, this.stdio));
    this.last = { child, command, hasHooks: hooked !== undefined };
    watch?.serverStarted(child.mark);
    this.stdio.ring.add("system", `Server started (PID: ${child.pid})`);
    return connectionTo(child, this.stdio);
  }

  async started(cameUp: boolean): Promise<void> {
    const { watch, last, listener } = this;
    this.warm?.prepareNext(cameUp);
    await watch?.endStep();
    if (!last?.hasHooks) return;
    if (!cameUp && this.dropHooksIfBlamed("server", last.child.output("stderr").join("\n")))
      listener.retry("Starting the server without the hook");
    if (!cameUp || watch?.isHooked || this.hasSaidNoHook) return;
    this.hasSaidNoHook = true;
    listener.report("notice", `No hook reports from the server, ${WITHOUT_HOOK}`);
  }

  debuggerState(): DebuggerState {
    return this.last && debuggerOf(this.last.child, this.last.command);
  }

  reloadEnded(): void {
    this.watch?.reloadEnded();
  }

  private async build(builds: Build[], signal: AbortSignal, options: PrepareOptions): Promise<void> {
    if (locksItsBuild(process.platform, this.server)) await options.stopServer();
    this.watch?.beginBuild();
    try {
      for (const build of builds) {
        const command = this.withHooks(build.command, "build");
        await runBuild({ ...build, command: command ?? build.command }, this.stdio, signal).catch((error) => {
          if (!command || !this.dropHooksIfBlamed("build", Failure.from(error).report)) throw error;
          return runBuild(build, this.stdio, signal);
        });
        this.buildState.succeeded(build);
      }
    } finally {
      await this.watch?.endStep();
    }
  }

  private withHooks(command: Command, role: "server" | "build"): Command | undefined {
    return this.refusesHooks.has(role) ? undefined : this.watch?.withHooks(command, role);
  }

  private dropHooksIfBlamed(role: "server" | "build", output: string): boolean {
    if (!this.watch?.blamesHook(output)) return false;
    this.refusesHooks.add(role);
    const consequence = role === "server" ? WITHOUT_HOOK : "so it runs without.";
    this.listener.report("warning", `The ${role} cannot run with reloaderoo's hook, ${consequence}`);
    return true;
  }
}
