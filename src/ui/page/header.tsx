import { useState } from "preact/hooks";
import { messageOf } from "../../base/failure.ts";
import { asObject } from "../../base/record.ts";
import type { State } from "../messages.ts";
import { Away, ask } from "./api.ts";
import { causeOf, clock } from "./format.ts";
import { problem, report, rows, selection, state } from "./store.ts";

const PHASES: Record<State["phase"], [label: string, tone: string]> = {
  ready: ["Ready", "ok"],
  waiting: ["Waiting", "busy"],
  building: ["Building", "busy"],
  draining: ["Finishing calls", "busy"],
  stopping: ["Stopping", "busy"],
  starting: ["Starting", "busy"],
  broken: ["Broken", "failed"],
  down: ["Broken", "failed"],
};

/** A button for an operation, and its error if it fails. */
function useOperation(name: "restart" | "start", label: string) {
  const [status, setStatus] = useState<{ isRunning?: boolean; error?: string }>({});
  const onClick = () => {
    setStatus({ isRunning: true });
    ask(name, {}).then(
      () => setStatus({}),
      (error) => setStatus({ error: messageOf(error) }),
    );
  };
  const button = (
    <button type="button" disabled={status.isRunning} onClick={onClick}>
      {label}
    </button>
  );
  return { button, error: status.error };
}

function LastReload() {
  const last = rows.value.findLast((row) => row.kind === "reload");
  if (last?.kind !== "reload") return <span class="last" />;
  return (
    <span class="last" title={last.cause}>
      <span class="cause">{causeOf(last)}</span>
      <span class="dim">
        {clock(last.time)} · {last.error ? "failed" : (last.times ?? "the server stays up")}
      </span>
    </span>
  );
}

function Disconnected({ error }: { error: Error }) {
  const start = useOperation("start", "Start the server here");
  const reason = error instanceof Away ? error.reason : undefined;
  return (
    <div class="banner" role="alert">
      {reason === "no token" && "This tab has no token for this address. Open the address that reloaderoo ui prints."}
      {reason === "no server" && "reloaderoo ui has ended. This page goes on when it runs again."}
      {reason === "no session" && <>The session has ended. This page goes on when it is back. {start.button}</>}
      {(!reason || (reason === "no session" && start.error)) && <pre>{reason ? start.error : error.message}</pre>}
    </div>
  );
}

export function Header() {
  const [now, error] = [state.value, problem.value];
  const [label, tone] = error
    ? ["Disconnected", ""]
    : now
      ? PHASES[now.failure ? "broken" : now.phase]
      : ["Connecting", "busy"];
  const name = String(asObject(report.value?.server?.serverInfo).name ?? "reloaderoo");
  // A failed restart shows as the server's state.
  const restart = useOperation("restart", "Restart");
  document.title = `${label === "Ready" ? "" : `${label} · `}${name}`;
  const showOverview = () => {
    selection.value = undefined;
  };
  return (
    <header>
      <div class="bar">
        <span class={`state ${tone}`} role="status">
          {label}
        </span>
        <h1>
          <button type="button" class="name" title="Show the overview (Escape)" onClick={showOverview}>
            {name}
          </button>
        </h1>
        <LastReload />
        {now && !error && restart.button}
      </div>
      {error ? (
        <Disconnected error={error} />
      ) : (
        now?.failure && (
          <pre class="banner failed" role="alert">
            {now.failure}
          </pre>
        )
      )}
    </header>
  );
}
