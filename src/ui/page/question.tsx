/** A server's request for input or for a model's answer, during a call of the page's. */
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { asArray, asObject, type JsonObject } from "../../base/record.ts";
import { stringifyExact } from "../../jsonrpc/exact.ts";
import { ask } from "./api.ts";
import type { Draft } from "./fields.ts";
import { Form } from "./form.tsx";
import { isWebUrl } from "./format.ts";
import { Items } from "./result.tsx";
import { questions } from "./runs.ts";
import { Folded, Json } from "./text.tsx";

interface Props {
  params: JsonObject;
  reply(text: string): void;
}

function Elicitation({ params: { message, requestedSchema, url }, reply }: Props) {
  const [draft, setDraft] = useState<Draft>({ texts: [] });
  const schema = useMemo(() => asObject(requestedSchema), [requestedSchema]);
  const buttons = (
    <>
      <button type="submit" class="primary" onClick={() => url !== undefined && reply('{"action":"accept"}')}>
        Accept
      </button>
      <button type="button" onClick={() => reply("decline")}>
        Decline
      </button>
      <button type="button" onClick={() => reply("cancel")}>
        Cancel
      </button>
    </>
  );
  const accept = (content: JsonObject) => reply(stringifyExact({ action: "accept", content }));
  return (
    <>
      <h2>The server asks for input</h2>
      <p class="description">{String(message)}</p>
      {url === undefined ? (
        <Form schema={schema} draft={draft} onChange={setDraft} onSubmit={accept}>
          {buttons}
        </Form>
      ) : (
        <>
          <a href={isWebUrl(url) ? url : undefined} target="_blank" rel="noreferrer">
            {String(url)}
          </a>
          <p class="actions">{buttons}</p>
        </>
      )}
    </>
  );
}

function Sampling({ params, reply, cancel }: Props & { cancel(): void }) {
  const [text, setText] = useState("");
  const system = params.systemPrompt ? [{ role: "system", content: { text: params.systemPrompt } }] : [];
  return (
    <>
      <h2>The server asks for a model's answer</h2>
      <Items items={[...system, ...asArray(params.messages)]} />
      <div class="field">
        <label for="sampling">Your answer, as a text or as a whole result in JSON</label>
        <textarea id="sampling" class="whole" onInput={({ currentTarget }) => setText(currentTarget.value)} />
      </div>
      <p class="actions">
        <button type="button" class="primary" onClick={() => reply(text)}>
          Send
        </button>
        <button type="button" onClick={cancel}>
          Cancel the call
        </button>
      </p>
      <Folded title="The whole request">{() => <Json value={params} />}</Folded>
    </>
  );
}

export function QuestionDialog() {
  const [question] = questions.value;
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), [question]);
  if (!question) return null;
  const { id, method, params, cancel } = question;
  const reply = (text: string) => {
    questions.value = questions.value.filter((each) => each !== question);
    ask("answer", { id, reply: text }).catch(cancel);
  };
  const isElicitation = method === "elicitation/create";
  return (
    <dialog
      key={id}
      ref={dialog}
      aria-label="The server's question"
      onCancel={isElicitation ? () => reply("cancel") : cancel}
    >
      {isElicitation ? <Elicitation {...{ params, reply }} /> : <Sampling {...{ params, reply, cancel }} />}
    </dialog>
  );
}
