import { randomUUID } from "node:crypto";
import type { Peer } from "../../jsonrpc/wire.ts";
import type { Passthrough } from "../../mcp/connection.ts";
import { ClientSession } from "./session.ts";

export const MAX_SESSIONS = 256;
const KEEP_ALIVE_MS = 15_000;

/** A client's place in the proxy. */
export interface Attachment {
  /** It has begun to listen. */
  wake(): void;
  /** False once a config edit has put a server behind us that this client's place cannot reach. */
  isUsable(): boolean;
  disconnect(): void;
}

export interface Entry extends Attachment {
  key: string;
  session: ClientSession;
}

/** The clients that we know. Many never say that they have left, so the longest idle makes room for a new one. */
export class SessionTable {
  private readonly entries = new Map<string, Entry>();
  private readonly timer: NodeJS.Timeout;

  constructor(
    private readonly attach: (peer: Peer, passthrough: Passthrough) => Attachment,
    private readonly idleMs: number,
  ) {
    this.timer = setInterval(() => this.sweep(), Math.min(KEEP_ALIVE_MS, idleMs / 2)).unref();
  }

  get(key: string): Entry | undefined {
    const entry = this.entries.get(key);
    return !entry || entry.isUsable() ? entry : void this.remove(entry);
  }

  /** With no `key`, it is a session of the handshake era. Undefined when there are too many, and all are in use. */
  create(key: string | undefined): Entry | undefined {
    if (this.entries.size >= MAX_SESSIONS) {
      const [oldest] = this.idle().sort((a, b) => a.session.lastUsedAt - b.session.lastUsedAt);
      if (!oldest) return undefined;
      this.remove(oldest);
    }
    const session = new ClientSession(key !== undefined);
    const entry = { key: key ?? randomUUID(), session, ...this.attach(session.peer, session) };
    this.entries.set(entry.key, entry);
    return entry;
  }

  remove(entry: Entry): void {
    if (!this.entries.delete(entry.key)) return;
    entry.disconnect();
    entry.session.close();
  }

  close(): void {
    clearInterval(this.timer);
    for (const { session } of this.entries.values()) session.close();
  }

  private idle(): Entry[] {
    return [...this.entries.values()].filter(({ session }) => !session.isConnected);
  }

  private sweep(): void {
    for (const entry of this.idle()) if (performance.now() - entry.session.lastUsedAt > this.idleMs) this.remove(entry);
    for (const { session } of this.entries.values()) session.keepAlive();
  }
}
