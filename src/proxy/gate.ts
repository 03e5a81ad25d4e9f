import { Failure } from "../base/failure.ts";
import { Ledger } from "../base/ledger.ts";
import { formatBytes, MIB } from "../base/text.ts";
import type { Notification } from "../jsonrpc/message.ts";
import { Call } from "../mcp/client-link.ts";

const MAX_HELD_REQUESTS = 10_000;
export const MAX_HELD_BYTES = 256 * MIB;

/** Made once, because refusals come in floods and each new error would capture a stack. */
const FULL = new Failure(
  `Too many held requests: the limit is ${MAX_HELD_REQUESTS} requests or ${formatBytes(MAX_HELD_BYTES)}.`,
  {
    remedy: "This one did not reach the server. Send it again once earlier ones are answered.",
  },
);

export type Passenger = Call | Notification;

export interface Gatekeeper {
  /** Sends a passenger on its way, or gives something to wait for. It then stays first in line. */
  dispatch(passenger: Passenger): Promise<unknown> | undefined;
  refuse(call: Call, failure: Failure): void;
  /** How long a call may be held, and what to tell it then. With nothing to tell, it waits as long again. */
  patienceMs(): number;
  overdue(): Failure | undefined;
}

/** Holds the client's messages, in order, while no server should have them. */
export class Gate {
  /** Set while files are watched: calls `done` once every save made before now has had its effect on these. */
  seeSaves: ((done: () => void, passengers: Passenger[]) => void) | undefined;
  private uncleared: Passenger[] = [];
  private holding = true;
  private lastTicket = 0;
  /** Passengers up to this ticket cannot have come after a save that is still unseen. */
  private clearedTicket = 0;
  private clearing = false;
  private blocked = false;
  private readonly queue = new Ledger<
    Passenger,
    { passenger: Passenger; size: number; since: number; ticket: number }
  >();
  private bytes = 0;
  private deadline: NodeJS.Timeout | undefined;

  constructor(private readonly keeper: Gatekeeper) {}

  get isHolding(): boolean {
    return this.holding;
  }

  pass(passenger: Passenger): void {
    if (this.holding || this.queue.size > 0 || this.seeSaves) {
      this.enqueue(passenger);
      return;
    }
    const wait = this.keeper.dispatch(passenger);
    if (!wait) return;
    this.enqueue(passenger);
    this.blockUntil(wait);
  }

  hold(): void {
    this.holding = true;
  }

  open(): void {
    this.holding = false;
    this.release();
  }

  /** Offers each held call to `serve`, and forgets those that it takes. */
  offer(serve: (call: Call) => boolean): void {
    for (const { passenger } of [...this.queue.values()]) {
      if (passenger instanceof Call && serve(passenger)) this.remove(passenger);
    }
  }

  private enqueue(passenger: Passenger): void {
    const { size } = passenger.json;
    const isCall = passenger instanceof Call;
    if (this.queue.size >= MAX_HELD_REQUESTS || (this.queue.size > 0 && this.bytes + size > MAX_HELD_BYTES)) {
      if (isCall) this.keeper.refuse(passenger, FULL);
      return;
    }
    this.queue.set(passenger, { passenger, size, since: performance.now(), ticket: ++this.lastTicket });
    this.bytes += size;
    if (this.seeSaves) this.uncleared.push(passenger);
    if (isCall) passenger.onCancel = () => this.remove(passenger);
    this.deadline ??= setTimeout(() => this.expire(), this.keeper.patienceMs()).unref();
    this.clear();
  }

  /** Begins after the current chunk of input, so that one look at the files serves all that was in it. */
  private clear(): void {
    const { seeSaves } = this;
    if (!seeSaves) this.clearedTicket = this.lastTicket;
    if (!seeSaves || this.clearing) return;
    this.clearing = true;
    queueMicrotask(() => {
      const { lastTicket: ticket, uncleared } = this;
      this.uncleared = [];
      seeSaves(() => {
        this.clearing = false;
        this.clearedTicket = ticket;
        this.release();
        if (this.lastTicket > ticket) this.clear();
      }, uncleared);
    });
  }

  private remove(passenger: Passenger): void {
    this.bytes -= this.queue.take(passenger)?.size ?? 0;
  }

  private release(): void {
    for (const { passenger, ticket } of this.queue.values()) {
      if (this.holding || this.blocked || ticket > this.clearedTicket) return;
      const wait = this.keeper.dispatch(passenger);
      if (wait) this.blockUntil(wait);
      else this.remove(passenger);
    }
  }

  private blockUntil(wait: Promise<unknown>): void {
    this.blocked = true;
    void wait.then(() => {
      this.blocked = false;
      this.release();
    });
  }

  private expire(): void {
    this.deadline = undefined;
    let failure: Failure | undefined;
    for (const { passenger, since } of this.queue.values()) {
      if (!(passenger instanceof Call)) continue;
      const leftMs = since + this.keeper.patienceMs() - performance.now();
      if (leftMs > 1) {
        this.deadline = setTimeout(() => this.expire(), leftMs).unref();
        return;
      }
      failure ??= this.keeper.overdue();
      if (!failure) {
        this.deadline = setTimeout(() => this.expire(), this.keeper.patienceMs()).unref();
        return;
      }
      this.remove(passenger);
      this.keeper.refuse(passenger, failure);
    }
  }
}
