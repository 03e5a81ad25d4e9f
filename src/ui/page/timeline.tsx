import { useMemo, useState } from "preact/hooks";
import { formatDuration } from "../../base/time.ts";
import type { Row } from "../messages.ts";
import { causeOf, clock, matches } from "./format.ts";
import { List } from "./list.tsx";
import { repeated } from "./runs.ts";
import { rows, selection } from "./store.ts";

const MARKS = { open: "…", ok: "✓", failed: "✕", cancelled: "–" };
const KINDS: Record<string, (row: Row) => boolean> = {
  All: () => true,
  Calls: ({ kind }) => kind !== "log",
  Failed: (row) => (row.kind === "call" ? row.state === "failed" : row.kind === "reload" && row.error !== undefined),
  Log: ({ kind }) => kind !== "call",
};

const textOf = (row: Row) =>
  row.kind === "call"
    ? `#${row.number} ${row.client} ${row.request} ${row.answer} ${row.state}`
    : row.kind === "log"
      ? `${row.stream} ${row.text}`
      : `${row.cause} ${row.error ?? ""}`;

function Line({ row }: { row: Row }) {
  const time = <time>{clock(row.at)}</time>;
  if (row.kind === "log")
    return (
      <div class="row log">
        {time}
        <span class="mark" />
        <span class="main">{row.text}</span>
        <span class="aside">{row.stream}</span>
      </div>
    );
  if (row.kind === "reload")
    return (
      <div class={`row reload ${row.error ? "failed" : ""}`}>
        {time}
        <span class="mark">↻</span>
        <span class="main">
          {causeOf(row)} <span class="dim">{row.error?.split("\n")[0] ?? row.times ?? "the server stays up"}</span>
        </span>
      </div>
    );
  // The program says more than the number of its connection.
  const client = /\((.*)\)$/.exec(row.client)?.[1] ?? row.client.replace(/ \d+$/, "");
  return (
    <div class={`row call ${row.state}`}>
      {time}
      <span class="mark" role="img" aria-label={row.state}>
        {MARKS[row.state]}
      </span>
      <span class="main">
        {row.request} <span class="dim">{row.answer && `→ ${row.answer}`}</span>
      </span>
      {repeated.value.includes(row.number) && <span class="badge">repeats</span>}
      <span class="aside client">{client}</span>
      <span class="aside took">{row.state === "open" ? "" : formatDuration(row.ms)}</span>
    </div>
  );
}

export function Timeline() {
  const [filter, setFilter] = useState("");
  const [kind, setKind] = useState("All");
  const all = rows.value;
  const shown = useMemo(
    () => all.filter((row) => KINDS[kind]?.(row) && (!filter || matches(textOf(row), filter))),
    [all, filter, kind],
  );
  const chosen = selection.value;
  return (
    <section class="pane timeline" aria-label="Timeline">
      <div class="tools">
        <input
          type="search"
          aria-label="Filter the timeline"
          placeholder="Filter the timeline  /"
          onInput={({ currentTarget }) => setFilter(currentTarget.value)}
        />
        <div class="segments">
          {Object.keys(KINDS).map((name) => (
            <button key={name} type="button" aria-pressed={name === kind} onClick={() => setKind(name)}>
              {name}
            </button>
          ))}
        </div>
      </div>
      <List
        label="timeline"
        items={shown}
        follows
        selected={chosen && "row" in chosen ? chosen.row : undefined}
        onSelect={({ key }) => {
          selection.value = { row: key };
        }}
        render={(row) => <Line row={row} />}
      />
      {shown.length === 0 && all.length > 0 ? (
        <p class="empty">Nothing matches the filter.</p>
      ) : (
        !all.some((row) => row.kind === "call") && (
          <p class="empty">No calls yet. Your agent's calls appear here as it makes them, and so do your own.</p>
        )
      )}
    </section>
  );
}
