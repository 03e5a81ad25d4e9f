import type { ComponentChildren } from "preact";
import { useId, useMemo, useState } from "preact/hooks";
import { messageOf } from "../../base/failure.ts";
import type { JsonObject } from "../../base/record.ts";
import { stringifyExact } from "../../jsonrpc/exact.ts";
import { argumentsOf, type Draft, draftOf, type Field, fieldsOf } from "./fields.ts";

const labelOf = (value: unknown) => (typeof value === "string" ? value : stringifyExact(value));

function Input({ field, text, onInput }: { field: Field; text: string; onInput(text: string): void }) {
  const { key, isRequired, type, input, description } = field;
  const id = useId();
  const placeholder = field.default === undefined ? (input === "json" ? "JSON" : "") : labelOf(field.default);
  const common = {
    id,
    value: text,
    "aria-describedby": `${id}-help`,
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) => onInput(currentTarget.value),
  };
  const choices = field.choices.map((value) => [stringifyExact(value), labelOf(value)]);
  // What was chosen stays in view when a reload takes it from the schema.
  if (text && !choices.some(([json]) => json === text)) choices.push([text, text]);
  return (
    <div class="field">
      <span>
        <label for={id}>{key}</label> <span class="dim">{isRequired ? `${type}, required` : type}</span>
      </span>
      {input === "choice" ? (
        <select {...common}>
          <option value="">{placeholder && `(${placeholder})`}</option>
          {choices.map(([json, label]) => (
            <option key={json} value={json}>
              {label}
            </option>
          ))}
        </select>
      ) : input === "number" ? (
        <input {...common} inputMode="decimal" autocomplete="off" placeholder={placeholder} />
      ) : (
        <textarea {...common} class={input} rows={1} spellcheck={false} placeholder={placeholder} />
      )}
      <small id={`${id}-help`}>{description}</small>
    </div>
  );
}

interface Props {
  schema: JsonObject;
  draft: Draft;
  onChange(draft: Draft): void;
  onSubmit(args: JsonObject): void;
  /** The buttons. */
  children: ComponentChildren;
}

/** Enter submits it, and Shift+Enter begins a line. In JSON, Ctrl+Enter submits. */
function onKeyDown(event: KeyboardEvent): void {
  const target = event.target as HTMLTextAreaElement;
  const isPlain = target.matches("textarea.text") && !event.shiftKey && !event.isComposing;
  if (event.key !== "Enter" || !(isPlain || event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  target.form?.requestSubmit();
}

export function Form({ schema, draft, onChange, onSubmit, children }: Props) {
  const fields = useMemo(() => fieldsOf(schema), [schema]);
  const [error, setError] = useState("");
  const texts = new Map(draft.texts);
  const withArguments = (use: (args: JsonObject) => void) => {
    try {
      setError("");
      use(argumentsOf(draft, schema));
    } catch (error) {
      setError(messageOf(error));
    }
  };
  const switchEditor = () =>
    withArguments((args) => {
      const next = draft.json === undefined ? { json: stringifyExact(args, 2) } : draftOf(args, schema);
      if (draft.json !== undefined && next.json !== undefined) throw new Error("The form cannot hold these arguments.");
      onChange({ ...draft, ...next });
    });
  const submit = (event: Event) => {
    event.preventDefault();
    withArguments(onSubmit);
  };
  return (
    <form onSubmit={submit} onKeyDown={onKeyDown}>
      {draft.json === undefined ? (
        fields.map((field) => (
          <Input
            key={field.key}
            field={field}
            text={texts.get(field.key) ?? ""}
            onInput={(text) => onChange({ ...draft, texts: [...texts.set(field.key, text)] })}
          />
        ))
      ) : (
        <textarea
          class="json whole"
          aria-label="Arguments as JSON"
          spellcheck={false}
          value={draft.json}
          onInput={({ currentTarget }) => onChange({ ...draft, json: currentTarget.value })}
        />
      )}
      {error && (
        <p class="failed" role="alert">
          {error}
        </p>
      )}
      <p class="actions">
        {children}
        <button type="button" onClick={switchEditor}>
          {draft.json === undefined ? "Edit as JSON" : "Edit as a form"}
        </button>
      </p>
    </form>
  );
}
