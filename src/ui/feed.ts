/** What has happened in a session, for pages that ask. Nothing is pushed, so a stalled page costs nothing. */
import { RUN_ID } from "../base/private-folder.ts";
import { asObject } from "../base/record.ts";
import { shorten } from "../base/text.ts";
import { sleep } from "../base/time.ts";
import { answerSummary, type Entry, requestSummary } from "../journal/entry.ts";
import { stringifyExact } from "../jsonrpc/exact.ts";
import type { JsonText } from "../jsonrpc/json-text.ts";
import { kindChangedBy } from "../mcp/methods.ts";
import type { Session } from "../sessions/session.ts";
import type { Changes, Cursor, LogRow, Row, State } from "./messages.ts";

/** Looking, unlike listening, adds nothing to a call, and passes a busy server's calls on in batches. */
const LOOK_EVERY_MS = 50;
const LONGEST_WAIT_MS = 20_000;
const MAX_LINES = 1000;
const MAX_NOTE_BYTES = 64 * 1024;
const MAX_NOTE_CHARS = 5000;

let feeds = 0;

export class Feed {
  /** While a page lists. Some servers announce a change with every list, which would have it list for ever. */
  listings = 0;
  private readonly run = `${RUN_ID}_${++feeds}`;
  private saves = 0;
  private listChanges = 0;
  /** The protocol's latest log messages, which the session's log does not hold. */
  private readonly notes: { text: string; stream: string; at: number; number: number }[] = [];

  constructor(private readonly session: Session) {
    session.app.events.subscribe({
      reload: ({ failure, isForSave }) => {
        if (!failure) this.listChanges++;
        if (!failure && isForSave) this.saves++;
      },
      notification: ({ notification: { method, json } }) => {
        if (kindChangedBy(method) && this.listings === 0) this.listChanges++;
        if (method === "notifications/message") this.note(json);
      },
    });
  }

  /** With `waits`, it resolves when there are any, or after a while. */
  async changesSince(given: Cursor | undefined, waits: boolean, signal: AbortSignal): Promise<Changes> {
    const since = given?.run === this.run ? given : undefined;
    for (let waited = 0; since && waits && waited < LONGEST_WAIT_MS; waited += LOOK_EVERY_MS) {
      await sleep(LOOK_EVERY_MS, signal);
      if (JSON.stringify(this.cursor) !== JSON.stringify(since)) break;
    }
    const { journal } = this.session.app;
    const entries = journal.changesSince(since?.order ?? 0, since?.last ?? 0);
    const rows = [...entries.map((each) => this.rowOf(each)), ...this.logSince(since)];
    return { cursor: this.cursor, state: this.state, rows, oldest: journal.oldest };
  }

  private get cursor(): Cursor {
    const { journal, ring, proxy } = this.session.app;
    const state = `${proxy.supervisor.phase} ${this.listChanges} ${proxy.failure?.message}`;
    const notes = this.notes.at(-1)?.number ?? 0;
    return { run: this.run, order: journal.order, last: journal.last, log: ring.cursor, notes, state };
  }

  private get state(): State {
    const { app, status } = this.session;
    const { proxy, plan, journal } = app;
    return journal.mask.hideIn({
      session: status.name,
      command: status.command,
      isWatching: plan.isWatching,
      phase: proxy.supervisor.phase,
      failure: proxy.failure?.report,
      saves: this.saves,
      lists: `${this.run} ${this.listChanges}`,
    });
  }

  private rowOf({ entry: whole, at, order }: { entry: Entry; at: number; order: number }): Row {
    const entry = this.session.app.journal.mask.hideIn(whole);
    if (entry.kind === "reload") return { ...entry, key: `reload ${order}`, at };
    const { kind, number, client, state, ms } = entry;
    const [request, answer] = [requestSummary(entry), answerSummary(entry)];
    return { kind, number, client, state, ms, request, answer, key: `call ${number}`, at };
  }

  private logSince(since: Cursor | undefined): Row[] {
    const row = (key: string, at: number, { stream, text }: Omit<LogRow, "kind">): Row => ({
      kind: "log",
      key,
      at,
      stream,
      text,
    });
    // Calls and reloads have rows of their own.
    const lines = this.session.app.ring
      .linesSince(since?.log ?? 0)
      .filter(({ stream }) => stream !== "call" && stream !== "system");
    const notes = this.notes.filter(({ number }) => number > (since?.notes ?? 0));
    return [
      ...lines.slice(-MAX_LINES).map((line) => row(`log ${line.cursor}`, line.timeMs, line)),
      ...notes.map((note) => row(`note ${note.number}`, note.at, note)),
    ];
  }

  private note(json: JsonText): void {
    const { level, data = "[cut]" } = json.size > MAX_NOTE_BYTES ? { level: "log" } : asObject(json.get("params"));
    const whole = this.session.app.journal.mask.hide(typeof data === "string" ? data : stringifyExact(data));
    const [text, number] = [shorten(whole, MAX_NOTE_CHARS), (this.notes.at(-1)?.number ?? 0) + 1];
    if (this.notes.push({ text, stream: shorten(String(level), 20), at: Date.now(), number }) > MAX_LINES)
      this.notes.shift();
  }
}
