import type { Failure } from "../../base/failure.ts";
import type { JsonText } from "../../jsonrpc/json-text.ts";
import type { Call } from "../../mcp/client-link.ts";
import { continuedState, pausedState } from "../../mcp/era.ts";

/** Clients may abandon a paused call without saying so. */
const MAX_REMEMBERED = 1000;

function remember<Value>(map: Map<string, Value>, state: string, value: Value): void {
  map.set(state, value);
  if (map.size > MAX_REMEMBERED) map.delete(map.keys().next().value as string);
}

/**
 * Calls that the server has paused to ask for input. It may have sealed their state with a key that dies with its
 * process, so they count as open, and their next round goes to that same server.
 */
export class PausedCalls {
  /** How many are paused with each state, since a server may give many the same one. */
  private readonly paused = new Map<string, number>();
  private readonly interrupted = new Map<string, Failure>();

  get anyPaused(): boolean {
    return this.paused.size > 0;
  }

  answered(response: JsonText): void {
    const state = pausedState(response);
    if (state === undefined) return;
    this.interrupted.delete(state);
    remember(this.paused, state, (this.paused.get(state) ?? 0) + 1);
  }

  /** For the next round of a paused call: `open`, or why it cannot go on. Undefined for any other call. */
  nextRound({ json }: Call): "open" | Failure | undefined {
    const state = this.paused.size + this.interrupted.size > 0 ? continuedState(json) : undefined;
    if (state === undefined) return undefined;
    const count = this.paused.get(state);
    if (!count) return this.interrupted.get(state);
    if (count > 1) this.paused.set(state, count - 1);
    else this.paused.delete(state);
    return "open";
  }

  interruptAll(reason: Failure): void {
    for (const state of this.paused.keys()) remember(this.interrupted, state, reason);
    this.paused.clear();
  }
}
