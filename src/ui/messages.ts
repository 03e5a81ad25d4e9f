/** What the page asks, and what it is told. */
import type { JsonObject } from "../base/record.ts";
import type { Catalog } from "../catalog/catalog.ts";
import type { Cost } from "../catalog/cost.ts";
import type { Change } from "../catalog/diff.ts";
import type { Finding } from "../catalog/finding.ts";
import type { Outcome } from "../inspect/outcome.ts";
import type { CallEntry, ReloadEntry } from "../journal/entry.ts";
import type { ServerDescription } from "../mcp/description.ts";
import type { Replay } from "../sessions/replay.ts";
import type { Phase } from "../supervisor/interfaces.ts";

export interface State {
  session: string;
  command: string;
  isWatching: boolean;
  phase: Phase;
  /** Why calls fail, while they do. */
  failure?: string | undefined;
  /** Counts the saves that have ended in a working server. */
  saves: number;
  /** Changes whenever the server's lists may have. */
  lists: string;
}

/** How far the page has read. `run` tells one process of the session from the next. */
export interface Cursor {
  run: string;
  order: number;
  last: number;
  log: number;
  notes: number;
  state: string;
}

export interface CallRow extends Pick<CallEntry, "kind" | "number" | "client" | "state" | "ms"> {
  request: string;
  answer: string;
}

export interface LogRow {
  kind: "log";
  stream: string;
  text: string;
}

/** A line of the timeline. A later one with the same `key` replaces it. `at` is its time in milliseconds. */
export type Row = (CallRow | ReloadEntry | LogRow) & { key: string; at: number };

export interface Changes {
  cursor: Cursor;
  state: State;
  rows: Row[];
  /** The number of the oldest call that is kept. */
  oldest: number;
}

export interface CallDetails {
  entry: CallEntry;
  /** The messages as they were sent, or their starts. */
  raw: { request: string; response: string };
  command: string;
}

export interface CatalogReport {
  catalog: Catalog;
  server: ServerDescription | undefined;
  findings: Finding[];
  cost: Cost | undefined;
  /** Undefined before the first reload. */
  changes: (Omit<Change, "item"> & { text: string })[] | undefined;
}

export interface NewCall {
  method: string;
  /** A tool's or a prompt's name, or a resource's URI. */
  name: string;
  arguments?: JsonObject | undefined;
  /** The call that this is an edit of. Its secrets are hidden from the page, and are put back. */
  editOf?: number | undefined;
}

export interface Made {
  /** In the journal. */
  number: number | undefined;
  outcome: Outcome;
  warning?: string | undefined;
}

export interface Question {
  id: number;
  method: string;
  params: JsonObject;
}

export interface Operations {
  changes(input: { cursor: Cursor | undefined; waits: boolean }): Changes;
  catalog(input: object): CatalogReport;
  call(input: { number: number }): CallDetails;
  run(input: NewCall): Made;
  replay(input: { number: number }): Made & Replay;
  /** `reply` is as --sampling-reply or --elicitation-reply takes it. */
  answer(input: { id: number; reply: string }): null;
  save(input: { number: number; file: string }): { warnings: string[] };
  /** An app's view, which stays out of the journal. */
  view(input: { uri: string }): JsonObject;
  restart(input: object): string;
  /** Starts the server, after the session that had it has ended. */
  start(input: object): null;
}

export type Input<Name extends keyof Operations> = Parameters<Operations[Name]>[0];
export type Output<Name extends keyof Operations> = ReturnType<Operations[Name]>;

/** A line of a response. The last is `done` or `error`. `isAway` says that no session is there. */
export interface Event<Done = unknown> {
  note?: string;
  question?: Question;
  done?: Done;
  error?: string;
  isAway?: boolean;
}
