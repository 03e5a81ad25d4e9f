import { useEffect, useState } from "preact/hooks";
import { messageOf } from "../../base/failure.ts";
import { asObject } from "../../base/record.ts";
import { formatDuration } from "../../base/time.ts";
import type { CallDetails } from "../messages.ts";
import { ask } from "./api.ts";
import { AppView } from "./app-view.tsx";
import { CallActions } from "./call-actions.tsx";
import { clock, size } from "./format.ts";
import { Result } from "./result.tsx";
import { attemptOf, replayKey } from "./runs.ts";
import { Folded, Json, Text } from "./text.tsx";

function Cut({ start, bytes }: { start: string; bytes: number | null }) {
  return (
    <>
      <p class="note warning">
        This message of {size(bytes ?? 0)} was too large for the journal, or nested too deeply. This is its start.
      </p>
      <Text text={start} />
    </>
  );
}

/** `isOpen` has it fetched again when the call ends. It stays in view after the journal has dropped it. */
export function CallView({ number, isOpen }: { number: number; isOpen: boolean }) {
  const [details, setDetails] = useState<CallDetails | string>();
  useEffect(() => {
    const left = new AbortController();
    ask("call", { number }, left).then(setDetails, (error) => left.signal.aborted || setDetails(messageOf(error)));
    return () => left.abort();
  }, [number, isOpen]);
  if (typeof details !== "object") return <p class="dim">{details}</p>;

  const { entry, raw } = details;
  const { method, name, state, generation, request, response, result, error } = entry;
  const facts = [
    `call ${number}`,
    entry.client,
    clock(entry.time),
    state === "open" ? "still open" : `${state} in ${formatDuration(entry.ms)}`,
    generation === null ? "not sent" : `server ${generation}`,
    [entry.requestBytes, entry.responseBytes ?? []].flat().map(size).join(" → "),
  ];
  const input = name === undefined ? entry.params : entry.arguments;
  const latest = attemptOf(replayKey(number)).value?.made?.outcome.result ?? result;
  return (
    <>
      <h2>
        {name ?? method} <span class="dim">{name && method}</span>
      </h2>
      <p class="caption">{facts.join(" · ")}</p>
      <CallActions number={number} entry={entry} />
      {(request || input !== undefined) && <h3>Arguments</h3>}
      {request ? <Cut {...request} bytes={entry.requestBytes} /> : input !== undefined && <Json value={input} />}
      {(response || result || error) && (
        <section aria-label="Result">
          <h3>Result {!entry.answeredByServer && <span class="dim">from reloaderoo</span>}</h3>
          {method === "tools/call" && <AppView name={String(name)} args={asObject(entry.arguments)} result={latest} />}
          {response ? <Cut {...response} bytes={entry.responseBytes} /> : <Result result={result} error={error} />}
        </section>
      )}
      <Folded title="Raw messages">
        {() => [raw.request, raw.response].filter(Boolean).map((text, index) => <Text key={index} text={text} />)}
      </Folded>
    </>
  );
}
