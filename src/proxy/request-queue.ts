import { Failure } from "../base/failure.ts";
import { PendingMap, stopPretenuring } from "../base/pending-map.ts";
import { formatBytes, MIB } from "../base/text.ts";
import type { Notification } from "../jsonrpc/message.ts";
import { Call } from "../mcp/client-link.ts";
import type { Client } from "./client/client.ts";

const MAX_HELD_REQUESTS = 10_000;
const MANY_HELD_REQUESTS = 500;
export const MAX_HELD_BYTES = 256 * MIB;

/** Made once, because refusals come in floods and each new error would capture a stack. */
const FULL = new Failure(
  `Too many held requests: the limit is ${MAX_HELD_REQUESTS} requests or ${formatBytes(MAX_HELD_BYTES)}.`,
  { remedy: "This one did not reach the server. Send it again once earlier ones are answered." },
);

export interface QueuedMessage {
  client: Client;
  message: Call | Notification;
  queuedAt: number;
  /** Its place in the order of arrival. */
  sequence: number;
}

export interface QueueOptions {
  /** True during a reload, when no message may leave. */
  isHolding(): boolean;
  /** Sends a message on, or gives something to wait for. The message then stays first in the queue. */
  dispatch(client: Client, message: Call | Notification): Promise<unknown> | undefined;
  /** The launcher's `checkFiles`, for these messages. */
  checkFiles: ((done: () => void, messages: QueuedMessage[]) => void) | undefined;
  /** How long a call may be held. */
  timeoutMs(): number;
  /** What to tell a call that has waited that long. With nothing to tell, it waits as long again. */
  timeoutFailure(): Failure | undefined;
}

/** Keeps the clients' messages in order while a reload is under way, or while a save may be about to start one. */
export class RequestQueue {
  private readonly queue = new PendingMap<Call | Notification, QueuedMessage>();
  private bytes = 0;
  private lastSequence = 0;
  /** The files have been checked since the messages up to this one arrived. */
  private checkedSequence = 0;
  private unchecked: QueuedMessage[] = [];
  private isChecking = false;
  private isBlocked = false;
  private deadline: NodeJS.Timeout | undefined;

  constructor(private readonly options: QueueOptions) {}

  push(client: Client, message: Call | Notification): void {
    const { options } = this;
    // While files are watched, every message is queued until they have been checked.
    const isWatching = options.checkFiles !== undefined;
    const mustWait = isWatching || options.isHolding() || this.queue.size > 0;
    const wait = mustWait ? undefined : options.dispatch(client, message);
    if (mustWait || wait) this.enqueue(client, message);
    if (wait) this.blockUntil(wait);
  }

  /** Sends on every message that may go now. */
  release(): void {
    for (const { client, message, sequence } of this.queue.values()) {
      if (this.options.isHolding() || this.isBlocked || sequence > this.checkedSequence) return;
      const wait = this.options.dispatch(client, message);
      if (wait) this.blockUntil(wait);
      else this.remove(message);
    }
  }

  /** Drops each held call that `take` accepts. */
  takeWhere(take: (client: Client, call: Call) => boolean): void {
    for (const { client, message } of [...this.queue.values()]) {
      if (message instanceof Call && take(client, message)) this.remove(message);
    }
  }

  private enqueue(client: Client, message: Call | Notification): void {
    const { size } = message.json;
    const isCall = message instanceof Call;
    if (this.queue.size >= MAX_HELD_REQUESTS || (this.queue.size > 0 && this.bytes + size > MAX_HELD_BYTES)) {
      if (isCall) client.reject(message, FULL);
      return;
    }
    const queued = { client, message, queuedAt: performance.now(), sequence: ++this.lastSequence };
    this.queue.set(message, queued);
    this.bytes += size;
    if (this.queue.size === MANY_HELD_REQUESTS) stopPretenuring();
    if (this.options.checkFiles) this.unchecked.push(queued);
    if (isCall) message.onCancel = () => this.remove(message);
    if (!this.deadline) this.expireIn(this.options.timeoutMs());
    this.checkFiles();
  }

  /** Begins after the current chunk of input, so that one check serves every message in it. */
  private checkFiles(): void {
    const { checkFiles } = this.options;
    if (!checkFiles) this.checkedSequence = this.lastSequence;
    if (!checkFiles || this.isChecking) return;
    this.isChecking = true;
    queueMicrotask(() => {
      const { lastSequence, unchecked } = this;
      this.unchecked = [];
      checkFiles(() => {
        this.isChecking = false;
        this.checkedSequence = lastSequence;
        this.release();
        if (this.lastSequence > lastSequence) this.checkFiles();
      }, unchecked);
    });
  }

  private remove(message: Call | Notification): void {
    if (this.queue.take(message)) this.bytes -= message.json.size;
  }

  private blockUntil(wait: Promise<unknown>): void {
    this.isBlocked = true;
    void wait.then(() => {
      this.isBlocked = false;
      this.release();
    });
  }

  private expireIn(ms: number): void {
    this.deadline = setTimeout(() => this.expire(), ms).unref();
  }

  private expire(): void {
    this.deadline = undefined;
    const timeoutMs = this.options.timeoutMs();
    let failure: Failure | undefined;
    for (const { client, message, queuedAt } of this.queue.values()) {
      if (!(message instanceof Call)) continue;
      const leftMs = queuedAt + timeoutMs - performance.now();
      if (leftMs <= 1) failure ??= this.options.timeoutFailure();
      if (leftMs > 1 || !failure) {
        this.expireIn(leftMs > 1 ? leftMs : timeoutMs);
        return;
      }
      this.remove(message);
      client.serverUnavailable(message, failure);
    }
  }
}
