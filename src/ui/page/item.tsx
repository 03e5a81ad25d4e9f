import { useEffect, useMemo, useRef } from "preact/hooks";
import type { JsonObject } from "../../base/record.ts";
import type { Finding } from "../../catalog/finding.ts";
import { LISTS, type ListName } from "../../mcp/methods.ts";
import { AppView } from "./app-view.tsx";
import { AttemptView } from "./attempt.tsx";
import { CallActions } from "./call-actions.tsx";
import { draftFor, schemaOf } from "./drafts.ts";
import { Form } from "./form.tsx";
import { CALLS, items, keyOf } from "./items.ts";
import { Result } from "./result.tsx";
import { attemptOf, makeCall, replayKey } from "./runs.ts";
import { report, run } from "./store.ts";
import { Folded, Json } from "./text.tsx";

export function Findings({ findings, named }: { findings: Finding[]; named?: boolean }) {
  return findings.map(({ severity, rule, name, path, message, remedy, evidence }, index) => (
    <div key={index} class={`note ${severity}`}>
      <b>{[named && name, rule].filter(Boolean).join(": ")}</b> <code>{path}</code> {message}{" "}
      <span class="dim">{remedy}</span>
      {evidence && <pre>{evidence}</pre>}
    </div>
  ));
}

/** An item of the catalogue, with the form that calls it. It need not be listed: a call of it may be being edited. */
export function ItemView({ list, name }: { list: ListName; name: string }) {
  const key = keyOf({ list, name });
  const { definition, change, findings = [], tokens } = items.value.get(key) ?? {};
  const schema = useMemo(() => schemaOf({ list, definition }), [list, definition]);
  const draft = draftFor({ key, list, name });
  const attempt = attemptOf(`${run.value} ${key}`).value;
  const { made, call } = attempt ?? {};
  const outcome = useRef<HTMLDivElement>(null);
  const shown = useRef(attempt);
  useEffect(() => {
    // A long form would hide it. One that was there when the item was opened is left where it is.
    if (attempt !== shown.current && !attempt?.cancel) outcome.current?.scrollIntoView({ block: "nearest" });
  }, [attempt]);
  const submit = (args: JsonObject) => {
    const { editOf } = draft.value;
    const subject = LISTS[list].kind === "resources" ? { name: String(args.uri) } : { name, arguments: args };
    const source = editOf?.run === run.value ? editOf.number : editOf && 0;
    void makeCall(`${run.value} ${key}`, { method: CALLS[list], ...subject, editOf: source });
  };
  const again = made?.number === undefined ? undefined : attemptOf(replayKey(made.number)).value?.made;
  return (
    <>
      <h2>
        {name}{" "}
        <span class="dim">{[LISTS[list].noun, tokens && `about ${tokens} tokens`].filter(Boolean).join(" · ")}</span>
      </h2>
      {definition?.description !== undefined && <p class="description">{String(definition.description)}</p>}
      {!definition && !change && report.value?.server && <p class="note warning">The server does not list it.</p>}
      {change && <p class={`note ${change.breaking ? "error" : ""}`}>Last reload: {change.text}</p>}
      <Findings findings={findings} />
      <Form
        schema={schema}
        draft={draft.value}
        onChange={(next) => {
          draft.value = next;
        }}
        onSubmit={submit}
      >
        <button type="submit" class="primary">
          Run
        </button>
      </Form>
      <div class="stack" ref={outcome}>
        <AttemptView attempt={attempt} />
        {made && (
          <section aria-label="Result" class={attempt?.cancel ? "outdated" : ""}>
            <h3>Result {made.number && <span class="dim">of call {made.number}</span>}</h3>
            {made.number && <CallActions key={made.number} number={made.number} />}
            {list === "tools" && <AppView name={name} args={call?.arguments} result={(again ?? made).outcome.result} />}
            <Result {...made.outcome} />
          </section>
        )}
      </div>
      {definition && <Folded title="Definition">{() => <Json value={definition} />}</Folded>}
    </>
  );
}
