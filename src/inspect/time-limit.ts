import type { Abortable } from "../mcp/client.ts";

/** Aborts one operation. It makes a real `AbortSignal` only on demand, since one costs a good part of a quick call. */
export class TimeLimit implements Abortable {
  private readonly listeners = new Set<(reason: unknown) => void>();
  private readonly timer: NodeJS.Timeout;
  private controller: AbortController | undefined;
  private aborted: { reason: unknown } | undefined;

  constructor(ms: number, timeoutReason: () => unknown) {
    this.timer = setTimeout(() => this.abort(timeoutReason()), ms);
  }

  get signal(): AbortSignal {
    this.controller ??= new AbortController();
    if (this.aborted) this.controller.abort(this.aborted.reason);
    return this.controller.signal;
  }

  restart(): void {
    this.timer.refresh();
  }

  clear(): void {
    clearTimeout(this.timer);
  }

  abort(reason: unknown): void {
    if (this.aborted) return;
    this.aborted = { reason };
    this.controller?.abort(reason);
    for (const listener of this.listeners) listener(reason);
  }

  throwIfAborted(): void {
    if (this.aborted) throw this.aborted.reason;
  }

  addEventListener(_: "abort", listener: (reason: unknown) => void): void {
    this.listeners.add(listener);
  }

  removeEventListener(_: "abort", listener: (reason: unknown) => void): void {
    this.listeners.delete(listener);
  }
}
