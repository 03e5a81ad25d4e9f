import type { EventStream } from "../base/events.ts";
import type { LogLevel } from "../base/log.ts";
import type { LogStream } from "../child/log-line.ts";
import type { LogRing } from "../child/log-ring.ts";
import type { JsonText } from "../jsonrpc/json-text.ts";
import type { Notification } from "../jsonrpc/message.ts";
import type { WireOptions } from "../jsonrpc/wire.ts";
import type { Call } from "../mcp/client-link.ts";
import type { EraChoice } from "../mcp/era.ts";
import type { OwnTool } from "../mcp/own-tool.ts";
import type { Phase, ReloadOutcome } from "../supervisor/interfaces.ts";
import type { SupervisorSettings } from "../supervisor/supervisor.ts";
import type { LastStartCache } from "./last-start.ts";

/** Times are in milliseconds. */
export interface ProxySettings extends SupervisorSettings {
  era: EraChoice;
  devTools: "all" | "restart" | "none";
  /** Tools that the user configured, which editors get whatever `devTools` says. */
  extraTools: OwnTool[];
  restartTimeout: number;
  handshakeTimeout: number;
  /** The longest that a request waits for a server. */
  holdMs: number;
  maxMessageBytes: number;
  /** What goes before the name of every tool, with its underscore. */
  prefix: string;
  resubscribe: boolean;
  /** Whether a save reloads the server. */
  watching: boolean;
  /** How to ask for a restart, where there is no editor to call a tool. */
  restartHint?: string | undefined;
}

/** `client` is a client's name, `generation` counts the servers from 1, and `at` is from `performance.now()`. */
export interface ProxyEvents {
  /** Each line that is read or written, on either side. */
  message: { peer: "client" | "server"; direction: "in" | "out"; json: JsonText };
  /** `isOurs` for a call of one of our own tools. */
  request: { client: string; call: Call; isOurs: boolean; at: number };
  /** A cancelled request has no response, and one that no server got has no generation. */
  requestEnd: { client: string; call: Call; response?: JsonText; generation?: number; at: number };
  /** A client's answer to a request of the server's. */
  reply: { client: string; reply: JsonText };
  notification: { generation: number; notification: Notification };
  log: { stream: LogStream; text: string };
  phase: { phase: Phase; at: number };
  /** A reload has ended. */
  reload: ReloadOutcome;
  toolsPrefixed: { prefix: string };
}

/** What the proxy is given from outside. */
export interface ProxyContext {
  /** Asked at each use, because a config edit makes new settings. */
  settings(): Readonly<ProxySettings>;
  events: EventStream<ProxyEvents>;
  ring: LogRing;
  /** Writes to our log and to the ring. */
  report(level: LogLevel, message: string): void;
  /** Shows a server's stray output on stderr. */
  echo(text: string): void;
  lastStart: Pick<LastStartCache, "load" | "saveSoon">;
}

export const wireOptions = (
  { settings, events }: ProxyContext,
  peer: "client" | "server",
  backPressure: WireOptions["backPressure"],
): WireOptions => ({
  backPressure,
  get maxMessageBytes() {
    return settings().maxMessageBytes;
  },
  trace: (direction, json) => events.emit.message?.({ peer, direction, json }),
});
