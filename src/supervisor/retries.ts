import { plural } from "../base/text.ts";

/** A server that lives this long starts the count anew. */
export const HEALTHY_UPTIME_MS = 10_000;

export interface RetrySettings {
  autoRestart: boolean;
  maxRestarts: number;
  restartDelay: number;
}

/** Counts the automatic restarts in a row. */
export class Retries {
  count = 0;

  constructor(private readonly settings: () => RetrySettings) {}

  reset(): void {
    this.count = 0;
  }

  /** Takes one more, if the limit allows. `uptimeMs` is how long the server that has just gone was ready. */
  next(uptimeMs = 0): { cause: string; delayMs: number } | undefined {
    const { autoRestart, maxRestarts, restartDelay } = this.settings();
    if (uptimeMs >= HEALTHY_UPTIME_MS) this.reset();
    if (!autoRestart || this.count >= maxRestarts) return undefined;
    return { cause: `Restarting the server (attempt ${++this.count} of ${maxRestarts})`, delayMs: restartDelay };
  }

  givingUp(remedy: string): string {
    return this.count > 0 ? `Gave up after ${plural(this.count, "automatic restart")}. ${remedy}` : remedy;
  }
}
