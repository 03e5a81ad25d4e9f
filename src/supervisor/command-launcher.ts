import type { Log } from "../base/log.ts";
import type { Command } from "../child/command.ts";
import type { LogRing } from "../child/log-ring.ts";
import { type Connection, connectionTo, type StdioOptions, startServer } from "../mcp/connection.ts";
import type { Launcher } from "./supervisor.ts";

/** Launches a real command. */
export class CommandLauncher implements Launcher {
  private readonly stdio: StdioOptions;

  constructor(
    private readonly command: Command,
    private readonly ring: LogRing,
    log: Log,
  ) {
    this.stdio = { ring, echo: log.echo, whereTheRestIs: "see get_server_logs" };
  }

  async prepare(): Promise<void> {}

  async launch(): Promise<Connection> {
    const child = await startServer(this.command, this.stdio);
    this.ring.add("system", `Server started (PID: ${child.pid})`);
    return connectionTo(child, this.stdio);
  }
}
