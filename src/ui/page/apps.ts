/** The host's side of MCP Apps, on the official bridge. It is bundled apart from the rest of the page. */
import { AppBridge, isToolVisibilityModelOnly, PostMessageTransport } from "@modelcontextprotocol/ext-apps/app-bridge";
import type { JsonObject } from "../../base/record.ts";
import { VERSION } from "../../base/version.ts";
import { isWebUrl } from "./format.ts";

const MAX_HEIGHT_PX = 2000;

export interface AppHost {
  tool: JsonObject;
  args: JsonObject;
  result: JsonObject;
  toolNamed(name: string): JsonObject | undefined;
  call(method: string, name: string, args?: JsonObject): Promise<JsonObject>;
  /** Shows what the app would tell a model or a user. */
  note(text: string): void;
  /** Aborted when the app is no longer shown. */
  signal: AbortSignal;
}

function bridgeFor(frame: HTMLIFrameElement, host: AppHost): AppBridge {
  const dark = matchMedia("(prefers-color-scheme: dark)");
  const context = () => ({
    theme: dark.matches ? ("dark" as const) : ("light" as const),
    platform: "web" as const,
    displayMode: "inline" as const,
    availableDisplayModes: ["inline" as const],
    containerDimensions: { width: frame.clientWidth, maxHeight: MAX_HEIGHT_PX },
    locale: navigator.language,
    toolInfo: { tool: host.tool as never },
  });
  const text = { text: {} };
  const bridge = new AppBridge(
    null,
    { name: "reloaderoo", version: VERSION },
    { serverTools: {}, serverResources: {}, logging: {}, openLinks: {}, message: text, updateModelContext: text },
    { hostContext: context() },
  );
  const noting = (what: string) => async (params: unknown) => {
    host.note(`${what}: ${JSON.stringify(params)}`);
    return {};
  };
  bridge.oninitialized = async () => {
    await bridge.sendToolInput({ arguments: host.args });
    await bridge.sendToolResult(host.result as never);
  };
  bridge.oncalltool = async ({ name, arguments: args }) => {
    if (isToolVisibilityModelOnly(host.toolNamed(name) ?? {})) throw new Error(`${name} is only for the model.`);
    return host.call("tools/call", name, args) as never;
  };
  bridge.onreadresource = ({ uri }) => host.call("resources/read", uri) as never;
  bridge.onmessage = noting("Message");
  bridge.onupdatemodelcontext = noting("Context for the model");
  bridge.onloggingmessage = noting("Log");
  bridge.onopenlink = async ({ url }) => {
    const isOpened = isWebUrl(url) && confirm(`The app wants to open ${url}`);
    if (isOpened) open(url, "_blank", "noreferrer");
    return { isError: !isOpened };
  };
  bridge.onsizechange = ({ height }) => {
    if (height) frame.style.height = `${Math.min(height, MAX_HEIGHT_PX)}px`;
  };
  dark.addEventListener("change", () => bridge.setHostContext(context()), { signal: host.signal });
  return bridge;
}

export async function showApp(place: HTMLElement, { html, meta }: { html: string; meta: JsonObject }, host: AppHost) {
  const frame = document.createElement("iframe");
  frame.title = `The app of ${host.tool.name}`;
  frame.sandbox.add("allow-scripts", "allow-forms");
  frame.src = `/frame?${new URLSearchParams({ csp: JSON.stringify(meta.csp ?? {}) })}`;
  // So that a refresh does not move what is below it.
  frame.style.height = place.querySelector("iframe")?.style.height ?? "";
  place.replaceChildren(frame);
  await new Promise((resolve) => frame.addEventListener("load", resolve, { once: true }));
  if (host.signal.aborted) return;
  const [bridge, view] = [bridgeFor(frame, host), frame.contentWindow as Window];
  host.signal.addEventListener("abort", () => void bridge.close());
  await bridge.connect(new PostMessageTransport(view, view));
  view.postMessage(html, "*");
}
