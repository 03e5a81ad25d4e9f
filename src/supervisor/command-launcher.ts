import type { Command } from "../child/command.ts";
import { locksItsBuild } from "../child/windows.ts";
import { type Connection, connectionTo, type StdioOptions, startServer } from "../mcp/connection.ts";
import type { WarmPool } from "../runtime/warm-pool.ts";
import type { Watch } from "../watch/watch.ts";
import { type Build, runBuild } from "./build.ts";
import { dropAllOutdatedBytecode, dropOutdatedBytecode, runsPython } from "./bytecode.ts";
import type { Launcher, PrepareOptions } from "./roles.ts";

export interface Commands {
  server: Command;
  build: Build | undefined;
}

/** Builds and launches real commands. */
export class CommandLauncher implements Launcher {
  watch: Watch | undefined;
  warm: WarmPool | undefined;
  building = false;
  launches = 0;
  private server!: Command;

  /** `commands` is asked at each reload, because env files and the config may have changed. */
  constructor(
    private readonly commands: () => Promise<Commands>,
    readonly stdio: StdioOptions,
  ) {}

  async prepare(signal: AbortSignal, options: PrepareOptions): Promise<void> {
    this.watch?.attemptBegins();
    const { server, build } = await this.commands();
    this.server = server;
    if (build && options.build && !signal.aborted) await this.build(build, signal, options);
    this.warm?.expect(server);
  }

  private async build(build: Build, signal: AbortSignal, options: PrepareOptions): Promise<void> {
    if (locksItsBuild(process.platform, this.server)) await options.stopServer();
    this.building = true;
    let failed = true;
    try {
      await runBuild(build, this.stdio, signal);
      failed = false;
    } finally {
      await this.watch?.stepEnded("build", failed);
      this.building = false;
    }
  }

  async launch(): Promise<Connection> {
    if (this.watch) this.watch.takePythonFolders().forEach(dropOutdatedBytecode);
    else if (this.launches > 0 && runsPython(this.server)) dropAllOutdatedBytecode(this.server.cwd);
    this.launches++;
    const child = await (this.warm?.launch(this.server) ?? startServer(this.server, this.stdio));
    this.stdio.ring.add("system", `Server started (PID: ${child.pid})`);
    return connectionTo(child, this.stdio);
  }

  async started(cameUp: boolean): Promise<void> {
    this.warm?.prepareNext(cameUp);
    await this.watch?.stepEnded("start", true);
  }
}
