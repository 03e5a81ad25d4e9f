import type { LogLevel } from "../base/log.ts";
import type { LogRing } from "../child/log-ring.ts";
import type { WireOptions } from "../jsonrpc/wire.ts";
import type { EraChoice } from "../mcp/era.ts";
import type { SupervisorSettings } from "../supervisor/supervisor.ts";
import type { LastStartCache } from "./last-start.ts";

/** Read at each use, so a change takes effect without a new proxy. Times are in milliseconds. */
export interface ProxySettings extends SupervisorSettings {
  era: EraChoice;
  devTools: "all" | "restart" | "none";
  restartTimeout: number;
  handshakeTimeout: number;
  /** The longest that a build may take, or 0 when there is none. */
  buildMs: number;
  /** What goes before the name of every tool, with its underscore. */
  prefix: string;
  resubscribe: boolean;
  /** Whether a save reloads the server. */
  watching: boolean;
  /** How to ask for a restart, where there is no client to call a tool. */
  restartHint?: string;
}

export interface ProxyContext {
  settings: ProxySettings;
  ring: LogRing;
  /** Writes to our log and to the ring. */
  report(level: LogLevel, message: string): void;
  /** Shows a server's stray output on stderr. */
  echo(text: string): void;
  /** Told when the tools' names have been prefixed. */
  trace(text: string): void;
  /** Keeps the server's last good start between runs. */
  lastStart?: Pick<LastStartCache, "load" | "save">;
  wires: { client: WireOptions; server: WireOptions };
}
