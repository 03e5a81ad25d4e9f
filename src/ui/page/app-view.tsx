/** A tool's MCP App. Its frame has no origin, so it reaches the page only through the bridge's messages. */
import { useEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../base/failure.ts";
import { asArray, asObject, type JsonObject } from "../../base/record.ts";
import { linksOf } from "../../catalog/app-links.ts";
import { stringifyExact } from "../../jsonrpc/exact.ts";
import { ask } from "./api.ts";
import type { AppHost } from "./apps.ts";
import { fromBase64 } from "./format.ts";
import { items, keyOf } from "./items.ts";
import { withQuestions } from "./runs.ts";
import { state } from "./store.ts";
import { Text } from "./text.tsx";

const MAX_NOTES = 20;
/** The bridge is most of the page's code, so it is loaded on use. */
const BRIDGE = "/apps.js";

/** The bridge takes plain JSON. */
const plain = (value: unknown) => JSON.parse(stringifyExact(value));
const toolNamed = (name: string) => items.peek().get(keyOf({ list: "tools", name }))?.definition;

async function viewAt(uri: string): Promise<{ html: string; meta: JsonObject }> {
  const { text, blob, _meta } = asObject(asArray((await ask("view", { uri })).contents)[0]);
  const listed = items.peek().get(keyOf({ list: "resources", name: uri }))?.definition;
  const bytes = fromBase64(String(blob ?? ""));
  const html = typeof text === "string" ? text : new TextDecoder().decode(bytes);
  if (!html) throw new Error(`${uri} has no content.`);
  return { html, meta: asObject(asObject(_meta).ui ?? asObject(listed?._meta).ui) };
}

async function call(method: string, name: string, args: JsonObject | undefined, stop: AbortController) {
  const { outcome } = await withQuestions((listener) => ask("run", { method, name, arguments: args }, listener), stop);
  if (outcome.error) throw Object.assign(new Error(), plain(outcome.error));
  return plain(outcome.result);
}

interface Props {
  name: string;
  args: JsonObject | undefined;
  result: JsonObject | undefined;
}

export function AppView({ name, args, result }: Props) {
  const tool = items.value.get(keyOf({ list: "tools", name }))?.definition;
  const uri = [...linksOf(tool ?? {}).keys()].at(-1);
  const hasView = typeof uri === "string" && uri.startsWith("ui://") && result !== undefined;
  const place = useRef<HTMLDivElement>(null);
  const [notes, setNotes] = useState<string[]>([]);
  const note = (text: string) => setNotes((last) => [...last, text].slice(-MAX_NOTES));

  useEffect(() => {
    if (!hasView) return undefined;
    const stop = new AbortController();
    setNotes([]);
    const show = async () => {
      const [view, bridge] = await Promise.all([viewAt(uri), import(BRIDGE) as Promise<typeof import("./apps.ts")>]);
      if (stop.signal.aborted) return;
      const host: AppHost = {
        ...plain({ tool, args: args ?? {}, result }),
        ...{ toolNamed, note, signal: stop.signal },
        call: (method, each, given) => call(method, each, given, stop),
      };
      await bridge.showApp(place.current as HTMLElement, view, host);
    };
    show().catch((error) => stop.signal.aborted || note(`The app cannot be shown: ${messageOf(error)}`));
    return () => stop.abort();
  }, [uri, result, state.value?.lists]);

  if (!hasView) return null;
  return (
    <>
      <p class="caption">{uri}</p>
      <div class="app" ref={place} />
      {notes.length > 0 && <Text text={notes.join("\n")} />}
    </>
  );
}
