/** What can be done with a call of the journal, and what came of it. */
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../base/failure.ts";
import { asObject } from "../../base/record.ts";
import type { CallEntry } from "../../journal/entry.ts";
import type { ListName } from "../../mcp/methods.ts";
import { ask } from "./api.ts";
import { AttemptView } from "./attempt.tsx";
import { draftFor, schemaOf } from "./drafts.ts";
import { draftOf } from "./fields.ts";
import { focusDetails } from "./focus.ts";
import { CALLS, items, keyOf } from "./items.ts";
import { Result } from "./result.tsx";
import { attemptOf, repeated, replay, replayKey } from "./runs.ts";
import { run, selection, state } from "./store.ts";
import { Folded } from "./text.tsx";

const DIFF_TONES: Record<string, string> = { "+": "added", "-": "taken" };

function Replayed({ number }: { number: number }) {
  const attempt = attemptOf(replayKey(number)).value;
  const { same, diff, outcome } = attempt?.made ?? {};
  const verdict = same ? "the same answer" : same === false ? "the answer differs" : "nothing to compare with";
  return (
    <>
      <AttemptView attempt={attempt} />
      {outcome && (
        <section aria-label="Run again" class={`again ${attempt?.cancel ? "outdated" : ""}`}>
          <h3>
            Run again as call {attempt?.made?.number}: {verdict}
          </h3>
          {diff && (
            <pre>
              {diff.split("\n").map((line, index) => (
                <div key={index} class={DIFF_TONES[line.charAt(0)]}>
                  {line}
                </div>
              ))}
            </pre>
          )}
          {same === null ? (
            <Result {...outcome} />
          ) : (
            <Folded title="The new result">{() => <Result {...outcome} />}</Folded>
          )}
        </section>
      )}
    </>
  );
}

/** The list whose form can make this call, unless it has none or the request was cut. */
const listOf = ({ method, request }: CallEntry) =>
  request ? undefined : (Object.keys(CALLS) as ListName[]).find((list) => CALLS[list] === method);

function edit(entry: CallEntry, list: ListName): void {
  const item = { list, name: entry.name ?? "" };
  const key = keyOf(item);
  const args = list === "resources" ? { uri: item.name } : asObject(entry.arguments);
  const draft = draftOf(args, schemaOf({ list, definition: items.value.get(key)?.definition }));
  draftFor({ ...item, key }).value = { ...draft, editOf: { run: run.value, number: entry.number } };
  selection.value = item;
  requestAnimationFrame(focusDetails);
}

/** With an `entry`, the call can be edited. */
export function CallActions({ number, entry }: { number: number; entry?: CallEntry }) {
  const [said, say] = useState<{ text: string; tone?: string }>();
  const [file, setFile] = useState<string>();
  const fileField = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => fileField.current?.focus(), [file === undefined]);
  const isRepeated = repeated.value.includes(number);
  const list = entry && listOf(entry);
  const telling = (work: Promise<string>) =>
    work.then(
      (text) => say({ text }),
      (error) => say({ text: messageOf(error), tone: "failed" }),
    );

  async function copy(): Promise<string> {
    const { command } = await ask("call", { number });
    return navigator.clipboard.writeText(command).then(
      () => `Copied: ${command}`,
      () => command,
    );
  }

  async function keep(name: string): Promise<string> {
    const { warnings } = await ask("save", { number, file: name });
    sessionStorage.setItem("test file", name);
    setFile(undefined);
    return [`Added a test to ${name}. Run it with: reloaderoo test`, ...warnings].join("\n");
  }

  function toggleRepeat(): void {
    repeated.value = isRepeated ? repeated.value.filter((each) => each !== number) : [...repeated.value, number];
  }

  const offerFile = () =>
    setFile(file === undefined ? (sessionStorage.getItem("test file") ?? "server.mcp.yaml") : undefined);
  return (
    <>
      <p class="actions">
        <button type="button" onClick={() => replay(number)}>
          Run again
        </button>
        {entry && list && (
          <button type="button" onClick={() => edit(entry, list)}>
            Edit and run
          </button>
        )}
        {state.value?.isWatching && (
          <button type="button" aria-pressed={isRepeated} onClick={toggleRepeat}>
            Repeat after each save
          </button>
        )}
        <button type="button" onClick={() => telling(copy())}>
          Copy as a command
        </button>
        <button type="button" aria-expanded={file !== undefined} onClick={offerFile}>
          Keep as a test
        </button>
      </p>
      {file !== undefined && (
        <form
          class="actions"
          onSubmit={(event) => {
            event.preventDefault();
            void telling(keep(file));
          }}
        >
          <input
            ref={fileField}
            aria-label="Test file"
            value={file}
            onInput={({ currentTarget }) => setFile(currentTarget.value)}
          />
          <button type="submit" class="primary">
            Add
          </button>
        </form>
      )}
      {said && (
        <pre role="status" class={said.tone}>
          {said.text}
        </pre>
      )}
      <Replayed number={number} />
    </>
  );
}
