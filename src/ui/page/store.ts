/** What the page knows of the session, kept current. */
import { batch, signal } from "@preact/signals";
import { messageOf } from "../../base/failure.ts";
import { sleep } from "../../base/time.ts";
import type { ListName } from "../../mcp/methods.ts";
import type { CatalogReport, Changes, Cursor, Row, State } from "../messages.ts";
import { Away, ask } from "./api.ts";

const RETRY_MS = 500;
/** A browser opens only six connections to one address, so hidden tabs do not hold one. */
const HIDDEN_PAUSE_MS = 1000;
const MAX_OTHER_ROWS = 2000;

export type Selection = { row: string } | { list: ListName; name: string };

export const state = signal<State | undefined>(undefined);
/** Why the page is not current, while it is not. */
export const problem = signal<Error | undefined>(undefined);
export const rows = signal<Row[]>([]);
export const report = signal<CatalogReport | undefined>(undefined);
export const selection = signal<Selection | undefined>(JSON.parse(sessionStorage.getItem("selection") ?? "null"));
/** Of the session's process. Call numbers start anew with each. */
export const run = signal(sessionStorage.getItem("run"));

selection.subscribe((value) => sessionStorage.setItem("selection", JSON.stringify(value ?? null)));

function merged(old: Row[], { rows: added, oldest }: Changes): Row[] {
  const all = [...new Map([...old, ...added].map((row) => [row.key, row])).values()].sort((a, b) => a.at - b.at);
  const dropped = new Set<Row>(all.filter(({ kind }) => kind !== "call").slice(0, -MAX_OTHER_ROWS));
  return all.filter((row) => (row.kind === "call" ? row.number >= oldest : !dropped.has(row)));
}

function apply(changes: Changes): void {
  const isNewRun = changes.cursor.run !== run.value;
  if (isNewRun) sessionStorage.setItem("run", changes.cursor.run);
  batch(() => {
    if (isNewRun && selection.value && "row" in selection.value) selection.value = undefined;
    if (isNewRun || changes.rows.length > 0) rows.value = merged(isNewRun ? [] : rows.value, changes);
    if (JSON.stringify(changes.state) !== JSON.stringify(state.value)) state.value = changes.state;
    run.value = changes.cursor.run;
    problem.value = undefined;
  });
}

let listed: string | undefined;
let isListing = false;

/** One listing at a time. A broken server is asked only for want of any lists, and gives its last. */
async function list(): Promise<void> {
  const { failure, lists } = state.value as State;
  const wanted = failure ? "broken" : lists;
  if (isListing || wanted === listed) return;
  listed = wanted;
  if (failure && report.value) return;
  isListing = true;
  try {
    report.value = await ask("catalog", {});
  } catch (error) {
    if (error instanceof Away) listed = undefined;
    else problem.value = error as Error;
    return;
  } finally {
    isListing = false;
  }
  await list();
}

export async function follow(): Promise<never> {
  for (let cursor: Cursor | undefined; ; ) {
    try {
      const changes = await ask("changes", { cursor, waits: !document.hidden && !problem.value });
      cursor = changes.cursor;
      apply(changes);
      void list();
      if (document.hidden) await sleep(HIDDEN_PAUSE_MS);
    } catch (error) {
      if (messageOf(error) !== problem.value?.message || error instanceof Away) problem.value = error as Error;
      await sleep(RETRY_MS);
    }
  }
}
