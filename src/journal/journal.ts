import type { Listeners } from "../base/events.ts";
import { PendingMap } from "../base/pending-map.ts";
import { asObject } from "../base/record.ts";
import type { Mask } from "../base/secrets.ts";
import { MIB, shorten } from "../base/text.ts";
import { type Deferred, deferred } from "../base/time.ts";
import type { LogRing } from "../child/log-ring.ts";
import type { Call, ClientLink } from "../mcp/client-link.ts";
import { requestKindOf } from "../mcp/methods.ts";
import type { ProxyEvents } from "../proxy/context.ts";
import { withoutPrefix } from "../proxy/tools/names.ts";
import { type CallEntry, type Entry, type ReloadEntry, summary } from "./entry.ts";
import { Slot } from "./slot.ts";

export const MAX_CALLS = 1000;
const MAX_BYTES = 32 * MIB;
const MAX_RELOADS = 1000;
const MAX_NAME_CHARS = 100;
/** A line of the log shows only the start of a call, so one that is larger is not parsed for it. */
const PARSED_FOR_LOG_BYTES = 64 * 1024;

export interface JournalContext {
  ring: LogRing;
  prefix(): string;
  /** Of the known secrets. */
  mask(): Mask;
}

/** The recent calls of all clients, and the reloads between them. Lists, pings, our own tools and the page's checks are left out. */
export class Journal {
  /** The number of the latest call. */
  last = 0;
  /** Counts the calls and reloads that have ended. */
  order = 0;
  private first = 1;
  private bytes = 0;
  private generation = 0;
  private readonly slots: Slot[] = [];
  private readonly open = new PendingMap<Call, number>();
  private readonly reloads: { entry: ReloadEntry; after: number; order: number }[] = [];
  private readonly programs = new WeakMap<ClientLink, string>();
  /** The calls that have ended and have no line in the log yet. */
  private readonly unlogged: number[] = [];
  private change: Deferred<void> | undefined;

  constructor(private readonly context: JournalContext) {}

  readonly listeners: Listeners<ProxyEvents> = {
    request: ({ client, call, isOurs, at }) => {
      const { method } = call;
      if (method === "initialize") {
        const { name = "" } = asObject(call.json.get("params", "clientInfo"));
        this.programs.set(call.client, shorten(this.mask.hide(String(name)), MAX_NAME_CHARS));
      }
      if (isOurs || (method === "resources/read" ? client.startsWith("check ") : requestKindOf(method) !== "call"))
        return;
      if (++this.last - this.first === MAX_CALLS) this.dropOldest();
      this.slots[this.last % MAX_CALLS] ??= new Slot();
      this.slotAt(this.last).begin(this.last, call, client, this.programs.get(call.client), at);
      this.open.set(call, this.last);
    },
    requestEnd: ({ call, response, at }) => {
      const number = this.open.take(call);
      if (number === undefined || number < this.first) return;
      const slot = this.slotAt(number);
      this.bytes -= slot.memory;
      slot.end(call.translated ?? this.unprefixed(call), response, this.generation, at);
      slot.order = ++this.order;
      this.bytes += slot.memory;
      while (this.bytes > MAX_BYTES) this.dropOldest();
      if (this.unlogged.push(number) >= 2 * MAX_CALLS) this.unlogged.splice(0, MAX_CALLS);
      this.context.ring.defer(this.addLogLines);
      this.announce();
    },
    reply: ({ client, reply }) => {
      // The handshake era does not say which call a question belongs to.
      const [slot, another] = this.kept().filter((each) => each.isOpenFor(client));
      if (!slot || another) return;
      this.bytes -= slot.memory;
      slot.keepReply(reply);
      this.bytes += slot.memory;
    },
    phase: ({ phase }) => {
      if (phase === "starting") this.generation++;
    },
    reload: ({ cause, failure, times }) => {
      const [time, generation] = [new Date().toISOString(), failure ? null : this.generation];
      const entry: ReloadEntry = { kind: "reload", time, cause, generation, times, error: failure?.report };
      // The calls that have waited for it come after it.
      let after = this.last;
      while (after >= this.first && this.slotAt(after).isHeld) after--;
      if (this.reloads.push({ entry, after, order: ++this.order }) > MAX_RELOADS) this.reloads.shift();
      this.announce();
    },
  };

  get oldest(): number {
    return this.first;
  }

  /** As it was, with its secrets. Undefined for one that is not kept. */
  call(number: number): CallEntry | undefined {
    return number >= this.first && number <= this.last
      ? this.slotAt(number).toEntry(this.generation, this.mask)
      : undefined;
  }

  /** All that is kept, in the order of arrival. */
  entries(): Entry[] {
    const reloads = this.reloads.filter(({ after }) => after >= this.first - 1);
    const calls = this.kept().map((slot) => ({
      entry: slot.toEntry(this.generation, this.mask),
      after: slot.number - 0.5,
    }));
    return [...calls, ...reloads].sort((a, b) => a.after - b.after).map(({ entry }) => entry);
  }

  /** What has ended since `order`, in that order, as far as it is still kept. */
  endedSince(order: number): Entry[] {
    const isNew = (each: { order: number }) => each.order > order;
    const calls = this.kept()
      .filter(isNew)
      .map((slot) => ({ entry: slot.toEntry(this.generation, this.mask), order: slot.order }));
    return [...calls, ...this.reloads.filter(isNew)].sort((a, b) => a.order - b.order).map(({ entry }) => entry);
  }

  /**
   * What has ended since `order` or begun after call `last`, with as much of each as a line shows. `at` is its time, or
   * for a call that has waited for a reload, just after that.
   */
  changesSince(order: number, last: number): { entry: Entry; order: number; at: number }[] {
    const timed = <Each extends { entry: Entry }>(each: Each) => ({ ...each, at: Date.parse(each.entry.time) });
    const calls = this.kept()
      .filter((slot) => slot.order > order || slot.number > last)
      .map((slot) => {
        const call = timed({
          entry: slot.toEntry(this.generation, this.mask, PARSED_FOR_LOG_BYTES),
          order: slot.order,
        });
        const reload = this.reloads.findLast(({ after }) => after < slot.number);
        return reload ? { ...call, at: Math.max(call.at, timed(reload).at + 0.5) } : call;
      });
    return [...this.reloads.filter((each) => each.order > order).map(timed), ...calls];
  }

  /** The number of the latest call of `method` that one of these clients has made. */
  latestOf(clients: string[], method: string): number | undefined {
    return this.kept().findLast((slot) => slot.method === method && clients.includes(slot.client))?.number;
  }

  /** The text of a kept call's two messages, or of their starts, with secrets hidden. */
  messagesOf(number: number): { request: string; response: string } {
    return this.slotAt(number).messages(this.mask);
  }

  /** Resolves when anything has ended since `order`. */
  async changedSince(order: number): Promise<void> {
    this.change ??= deferred();
    if (this.order === order) await this.change.promise;
  }

  /** What is shown of an entry goes through this. */
  get mask(): Mask {
    return this.context.mask();
  }

  private readonly addLogLines = (): void => {
    for (const number of this.unlogged.splice(0)) {
      if (number < this.first) continue;
      const slot = this.slotAt(number);
      const entry = slot.toEntry(this.generation, this.mask, PARSED_FOR_LOG_BYTES);
      this.context.ring.add("call", summary(this.mask.hideIn(entry)), slot.time + entry.ms);
    }
  };

  private announce(): void {
    this.change?.resolve();
    this.change = undefined;
  }

  private slotAt(number: number): Slot {
    return this.slots[number % MAX_CALLS] as Slot;
  }

  private kept(): Slot[] {
    return Array.from({ length: this.last - this.first + 1 }, (_, index) => this.slotAt(this.first + index));
  }

  private dropOldest(): void {
    const slot = this.slotAt(this.first++);
    this.bytes -= slot.memory;
    slot.clear();
    this.bytes += slot.memory;
  }

  /** For a call that was refused before its turn came. */
  private unprefixed({ json, toolName }: Call) {
    const name = toolName && withoutPrefix(toolName, this.context.prefix());
    return name === toolName ? json : json.with(["params", "name"], JSON.stringify(name));
  }
}
