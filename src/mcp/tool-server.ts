import type { Host } from "../base/host.ts";
import { asObject } from "../base/record.ts";
import { deferred, whenAborted, within } from "../base/time.ts";
import { errorFor, METHOD_NOT_FOUND, resultFor } from "../jsonrpc/message.ts";
import { DEFAULT_MAX_MESSAGE_BYTES } from "../jsonrpc/wire.ts";
import { type Call, ClientLink, LAST_ANSWERS_MS } from "./client-link.ts";
import { descriptionResult } from "./description.ts";
import { type Era, eraOf, META, STATELESS_VERSION, shapeResult, UNSUPPORTED_VERSION, versionFor } from "./era.ts";
import { acknowledgement } from "./listen.ts";
import { answerTool, errorResult, listing, type OwnTool, serveCall } from "./own-tool.ts";

/** Serves `tools` to a client of either era, until its input ends or the host's signal. */
export async function serveTools({ stdin, stdout, signal }: Host, serverInfo: object, tools: OwnTool[]): Promise<void> {
  const ended = deferred();
  const greet = (call: Call, era: Era) => {
    const serverDescription = { protocolVersion: versionFor(era, call.json), capabilities: { tools: {} }, serverInfo };
    call.answer(resultFor(call.json, descriptionResult(era, serverDescription)));
  };

  function handle(call: Call): void {
    const { method, json } = call;
    const era = eraOf(json);
    const requested = asObject(json.get("params", "_meta"))[META.protocolVersion];
    if (method === "initialize") greet(call, "handshake");
    else if (era === "stateless" && requested !== STATELESS_VERSION) {
      const versions = { supported: [STATELESS_VERSION], requested };
      call.answer(errorFor(json, UNSUPPORTED_VERSION, `Unsupported protocol version: ${requested}`, versions));
    } else if (method === "server/discover") greet(call, "stateless");
    else if (method === "ping") call.answer(resultFor(json, shapeResult(era, method, {})));
    else if (method === "subscriptions/listen") call.notify(acknowledgement(json, {}));
    else if (method === "tools/list")
      call.answer(resultFor(json, shapeResult(era, method, { tools: tools.map(listing) })));
    else if (method !== "tools/call") call.answer(errorFor(json, METHOD_NOT_FOUND, `Method not found: ${method}`));
    else {
      const name = json.get("params", "name");
      const tool = tools.find((candidate) => candidate.name === name);
      if (tool) void serveCall(tool, call, era);
      else answerTool(call, era, errorResult(`Unknown tool: ${name}`));
    }
  }

  const client = new ClientLink(
    { input: stdin, output: stdout },
    { maxMessageBytes: DEFAULT_MAX_MESSAGE_BYTES },
    { call: handle, notification() {}, response() {}, end: ended.resolve },
  );
  const served = ended.promise.then(() => within(client.idle(), LAST_ANSWERS_MS)).then(() => client.abandon());
  await Promise.race([served, whenAborted(signal)]);
}
