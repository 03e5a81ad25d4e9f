import { watch } from "node:fs";
import { Cookies } from "./cookies.ts";

/** `name` is missing when the system has lost events for the folder. */
export type EventListener = (event: "rename" | "change", name: string | null) => void;

/** The system's file events. */
export interface SystemEvents {
  /** Whether one watch covers a whole tree. Linux needs one for each folder; elsewhere that is slow, or locks them. */
  readonly recursive: boolean;
  /** Returns a function that ends the watch. */
  watch(path: string, recursive: boolean, listener: EventListener): () => void;
  /** Calls `done` once every event from before this call has been delivered. */
  flush(dirs: string[], done: () => void): void;
  close(): void;
}

/** Linux queues 16,384 events and then drops the rest, and `fs.watch` does not pass on its warning. */
const EVENTS_THAT_MAY_OVERFLOW = 16_000;

/** Events from `fs.watch`. */
export class RuntimeEvents implements SystemEvents {
  readonly recursive = process.platform !== "linux";
  /** Node reads inotify on its own loop, so one whole turn of that loop sees every event. Others use another thread. */
  private readonly cookies = this.recursive || process.versions.deno ? new Cookies() : undefined;
  private eventsThisTurn = 0;

  constructor(private readonly overflowed: () => void) {}

  watch(path: string, recursive: boolean, listener: EventListener): () => void {
    const watcher = watch(path, { recursive, persistent: false }, (event, name) => {
      if (name && this.cookies?.onEvent(name)) return;
      if (this.eventsThisTurn++ === 0) setImmediate(() => this.endTurn());
      listener(event, name);
    });
    watcher.on("error", () => {});
    return () => watcher.close();
  }

  flush(dirs: string[], done: () => void): void {
    if (this.cookies) this.cookies.send(dirs, done);
    else setImmediate(setImmediate, done);
  }

  close(): void {}

  private endTurn(): void {
    if (this.eventsThisTurn >= EVENTS_THAT_MAY_OVERFLOW) this.overflowed();
    this.eventsThisTurn = 0;
  }
}
