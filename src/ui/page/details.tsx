/** The pane for whatever is selected. */
import { computed } from "@preact/signals";
import { useErrorBoundary } from "preact/hooks";
import { messageOf } from "../../base/failure.ts";
import { CallView } from "./call.tsx";
import { causeOf, clock } from "./format.ts";
import { Findings, ItemView } from "./item.tsx";
import { report, rows, selection, state } from "./store.ts";
import { Text } from "./text.tsx";

const MAX_LISTED = 50;

/** The same object until that row changes, so that other rows do not redraw this pane. */
const selectedRow = computed(() => {
  const chosen = selection.value;
  return chosen && "row" in chosen ? rows.value.find(({ key }) => key === chosen.row) : undefined;
});

const More = ({ length }: { length: number }) =>
  length > MAX_LISTED ? <p class="dim">And {length - MAX_LISTED} more, marked in the catalogue.</p> : null;

function Overview() {
  const { server, changes, findings = [] } = report.value ?? {};
  if (!state.value) return null;
  const { session, command, isWatching } = state.value;
  return (
    <>
      <h2>Overview</h2>
      <p class="dim">Pick a call to see what was sent and what came back, or an item of the catalogue to call it.</p>
      <dl>
        <dt>Runs</dt>
        <dd>
          <code>{command}</code>
        </dd>
        <dt>Session</dt>
        <dd>
          {session}, {isWatching ? "reloading at each save" : "not watching for saves"}
        </dd>
        {server && <dt>Protocol</dt>}
        {server && <dd>{server.protocolVersion}</dd>}
      </dl>
      {changes && <h3>What the last reload changed</h3>}
      {changes?.length === 0 && <p class="dim">Tools, resources and prompts are as they were.</p>}
      {changes?.slice(0, MAX_LISTED).map(({ text, breaking }) => (
        <p key={text} class={`note ${breaking ? "error" : ""}`}>
          {text}
        </p>
      ))}
      <More length={changes?.length ?? 0} />
      {server && <h3>Findings</h3>}
      {server && findings.length === 0 && <p class="dim">Nothing in the lists would trouble a client.</p>}
      <Findings findings={findings.slice(0, MAX_LISTED)} named />
      <More length={findings.length} />
      {server?.instructions && <h3>Instructions</h3>}
      {server?.instructions && <Text text={String(server.instructions)} />}
    </>
  );
}

function Selected() {
  const [chosen, row] = [selection.value, selectedRow.value];
  if (!chosen || !state.value) return <Overview />;
  if ("list" in chosen) return <ItemView {...chosen} />;
  const [kind, number] = chosen.row.split(" ");
  if (kind === "call") {
    const isOpen = row?.kind === "call" && row.state === "open";
    return <CallView number={Number(number)} isOpen={isOpen} />;
  }
  if (!row || row.kind === "call") return <Overview />;
  return (
    <>
      <h2>
        {row.kind === "log" ? row.stream : causeOf(row)} <span class="dim">{clock(row.at)}</span>
      </h2>
      {row.kind === "log" ? (
        <Text text={row.text} />
      ) : (
        <Text tone={row.error ? "failed" : ""} text={row.error ?? row.times ?? "The server stayed up."} />
      )}
    </>
  );
}

/** What a server has sent may be too odd to draw, such as JSON nested thousands deep. */
function Guarded() {
  const [error] = useErrorBoundary();
  return error ? <Text tone="failed" text={`This cannot be shown: ${messageOf(error)}`} /> : <Selected />;
}

export const Details = () => (
  <section id="details" class="pane details" aria-label="Details">
    <Guarded key={JSON.stringify(selection.value)} />
  </section>
);
