/** A result as a person would see it. All that a server says goes in as text, or as the data of an image or a sound. */
import { useState } from "preact/hooks";
import { asArray, asObject, type JsonObject } from "../../base/record.ts";
import { fromBase64, size } from "./format.ts";
import { Download, Json, Text, TextOrJson } from "./text.tsx";

const SHOWN_ITEMS = 50;

export function Content({ item, tone = "" }: { item: JsonObject; tone?: string }) {
  const { text, uri, mimeType, resource, role, content } = item;
  if (resource) return <Content item={asObject(resource)} />;
  if (role)
    return (
      <>
        <p class="caption">{String(role)}</p>
        <Items items={[content].flat()} />
      </>
    );
  const data = item.data ?? item.blob;
  const bytes = typeof data === "string" && size(Math.floor((data.length * 3) / 4));
  const caption = [uri, mimeType, bytes].filter((each) => typeof each === "string").join(" · ");
  const media = /^(image|audio)\/[\w.+-]+/.exec(String(mimeType));
  const source = `data:${media?.[0]};base64,${data}`;
  return (
    <>
      {caption && <p class="caption">{caption}</p>}
      {typeof text === "string" ? (
        <TextOrJson text={text} tone={tone} />
      ) : typeof data !== "string" ? (
        <Json value={item} />
      ) : media?.[1] === "image" ? (
        <img src={source} alt="The server's result" />
      ) : media ? (
        // biome-ignore lint/a11y/useMediaCaption: the protocol has no captions for a sound.
        <audio src={source} controls />
      ) : (
        <Download data={() => fromBase64(data)} name="result.bin" />
      )}
    </>
  );
}

export function Items({ items, tone }: { items: unknown[]; tone?: string }) {
  const [limit, setLimit] = useState(SHOWN_ITEMS);
  return (
    <>
      {items.slice(0, limit).map((item, index) => (
        <Content key={index} item={asObject(item)} tone={tone} />
      ))}
      {items.length > limit && (
        <button type="button" onClick={() => setLimit(limit + SHOWN_ITEMS)}>
          Show more of the {items.length} items
        </button>
      )}
    </>
  );
}

export function Result({ result, error }: { result?: JsonObject | undefined; error?: JsonObject | undefined }) {
  if (!result)
    return (
      <>
        <Text tone="failed" text={`Error ${error?.code}: ${error?.message}`} />
        {error?.data !== undefined && <Json value={error.data} />}
      </>
    );
  const items = result.content ?? result.contents ?? result.messages;
  if (!Array.isArray(items)) return <Json value={result} />;
  const { structuredContent } = result;
  return (
    <>
      <Items items={asArray(items)} tone={result.isError === true ? "failed" : ""} />
      {items.length === 0 && structuredContent === undefined && <p class="dim">No content</p>}
      {structuredContent !== undefined && (
        <>
          <p class="caption">structuredContent</p>
          <Json value={structuredContent} />
        </>
      )}
    </>
  );
}
