import { useMemo, useState } from "preact/hooks";
import { attempt } from "../../base/attempt.ts";
import { parseExact, stringifyExact } from "../../jsonrpc/exact.ts";
import { size } from "./format.ts";

/** A browser takes seconds to lay out megabytes of text. */
const SHOWN_CHARS = 50_000;

export function Download({ data, name }: { data: () => BlobPart; name: string }) {
  const save = () => {
    const href = URL.createObjectURL(new Blob([data()], { type: "application/octet-stream" }));
    Object.assign(document.createElement("a"), { href, download: name }).click();
    URL.revokeObjectURL(href);
  };
  return (
    <button type="button" onClick={save}>
      Download
    </button>
  );
}

export function Text({ text, tone = "" }: { text: string; tone?: string }) {
  const [limit, setLimit] = useState(SHOWN_CHARS);
  const parts = Array.from(
    { length: Math.ceil(Math.min(limit, text.length) / SHOWN_CHARS) },
    (_, index) => index * SHOWN_CHARS,
  );
  return (
    <>
      <pre class={tone}>
        {parts.map((start) => (
          <div key={start}>{text.slice(start, start + SHOWN_CHARS)}</div>
        ))}
        {text === "" && <span class="dim">(empty)</span>}
      </pre>
      {text.length > limit && (
        <p class="actions">
          <span class="dim">
            {size(limit)} of {size(text.length)} shown
          </span>
          <button type="button" onClick={() => setLimit(limit + SHOWN_CHARS)}>
            Show more
          </button>
          <Download data={() => text} name="result.txt" />
        </p>
      )}
    </>
  );
}

export const Json = ({ value }: { value: unknown }) => <Text text={useMemo(() => stringifyExact(value, 2), [value])} />;

/** Many tools put JSON on one line into their text. */
export function TextOrJson({ text, tone }: { text: string; tone: string }) {
  const isOneLineOfJson = text.length < SHOWN_CHARS && /^[[{].*$/.test(text);
  const value = useMemo(() => (isOneLineOfJson ? attempt(() => parseExact(text)) : undefined), [text]);
  return <Text text={value ? stringifyExact(value, 2) : text} tone={tone} />;
}

/** Draws its content only once it is opened. */
export function Folded({ title, children }: { title: string; children: () => preact.ComponentChildren }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>{title}</summary>
      {isOpen && children()}
    </details>
  );
}
