// What the conformance suite's server scenarios call, on the 2.x SDK. It serves HTTP on the port in its argument, or else stdio.
import { randomBytes, randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { setTimeout as pause } from "node:timers/promises";
import * as sdk from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const { inputRequired, CLIENT_CAPABILITIES_META_KEY } = sdk;
const port = process.argv[2];
const states = sdk.createRequestStateCodec({ key: randomBytes(32) });

const BYTES = Buffer.from("some bytes").toString("base64");
const IMAGE = { type: "image", mimeType: "image/png", data: BYTES };
const words = (text) => ({ type: "text", text: String(text) });
const embedded = (uri = "test://embedded") => ({
  type: "resource",
  resource: { uri, mimeType: "text/plain", text: "x" },
});
const result = (...content) => ({ content });
const said = (value) => result(words(JSON.stringify(value)));
const prompt = (...parts) => ({ messages: parts.map((content) => ({ role: "user", content })) });
const form = (properties) => ({ message: "Fill this in", requestedSchema: { type: "object", properties } });
const titled = (...values) => values.map((value) => ({ const: value, title: value.toUpperCase() }));

const SAMPLE = { messages: [{ role: "user", content: words("Hi") }], maxTokens: 9 };
const ASK = {
  name: inputRequired.elicit(form({ name: { type: "string" } })),
  ok: inputRequired.elicit(form({ ok: { type: "boolean" } })),
  sample: inputRequired.createMessage(SAMPLE),
  roots: inputRequired.listRoots(),
};

const elicits =
  (properties) =>
  async ({ mcpReq }) =>
    said(await mcpReq.elicitInput(form(properties)));

/** A handler that asks each round's questions in turn, and keeps its place in the request's state. */
const asks =
  (rounds, end = result(words("state-ok"))) =>
  async ({ mcpReq }) => {
    let round = mcpReq.requestState()?.round ?? 0;
    if (Object.keys(rounds[round]).every((key) => mcpReq.inputResponses?.[key])) round++;
    if (round === rounds.length) return end;
    return inputRequired({ inputRequests: rounds[round], requestState: await states.mint({ round }) });
  };

const TOOLS = {
  simple_text: () => result(words("Plain text")),
  image_content: () => result(IMAGE),
  audio_content: () => result({ type: "audio", mimeType: "audio/wav", data: BYTES }),
  embedded_resource: () => result(embedded()),
  multiple_content_types: () => result(words("Three kinds"), IMAGE, embedded()),
  error_handling: () => ({ ...result(words("It failed")), isError: true }),
  async tool_with_logging({ mcpReq }) {
    for (const line of ["begun", "busy", "done"]) await mcpReq.log("info", line).then(() => pause(20));
    return said("logged");
  },
  logging_tool: (context) => TOOLS.tool_with_logging(context),
  async tool_with_progress({ mcpReq }) {
    for (const progress of [0, 50, 100]) {
      const params = { progressToken: mcpReq._meta?.progressToken, progress, total: 100 };
      await mcpReq.notify({ method: "notifications/progress", params }).then(() => pause(20));
    }
    return said("finished");
  },
  async reconnection({ http }) {
    http?.closeSSE?.();
    return pause(300, said("resumed"));
  },
  sampling: async ({ mcpReq }) => said(await mcpReq.requestSampling(SAMPLE)),
  elicitation: elicits({ username: { type: "string" } }),
  elicitation_sep1034_defaults: elicits({
    name: { type: "string", default: "John Doe" },
    age: { type: "integer", default: 30 },
    score: { type: "number", default: 95.5 },
    status: { type: "string", enum: ["active", "inactive", "pending"], default: "active" },
    verified: { type: "boolean", default: true },
  }),
  elicitation_sep1330_enums: elicits({
    untitledSingle: { type: "string", enum: ["option1", "option2"] },
    titledSingle: { type: "string", oneOf: titled("value1", "value2") },
    legacyEnum: { type: "string", enum: ["opt1", "opt2"], enumNames: ["First", "Second"] },
    untitledMulti: { type: "array", items: { type: "string", enum: ["option1", "option2"] } },
    titledMulti: { type: "array", items: { anyOf: titled("value1", "value2") } },
  }),
  missing_capability: asks([{ answer: ASK.sample }]),
  streaming_elicitation: asks([{ answer: ASK.name }]),
  input_required_result_elicitation: asks([{ user_name: ASK.name }]),
  input_required_result_sampling: asks([{ capital_question: ASK.sample }]),
  input_required_result_list_roots: asks([{ client_roots: ASK.roots }]),
  input_required_result_request_state: asks([{ confirm: ASK.ok }]),
  input_required_result_tampered_state: asks([{ confirm: ASK.ok }]),
  input_required_result_multiple_inputs: asks([{ user_name: ASK.name, greeting: ASK.sample, client_roots: ASK.roots }]),
  input_required_result_multi_round: asks([{ step1: ASK.name }, { step2: ASK.name }]),
  input_required_result_capabilities: (context) =>
    asks([{ answer: context.mcpReq.envelope[CLIENT_CAPABILITIES_META_KEY].sampling ? ASK.sample : ASK.name }])(context),
};

const RICH_SCHEMA = JSON.parse(`{
  "$schema": "https://json-schema.org/draft/2020-12/schema", "type": "object", "additionalProperties": false,
  "$defs": { "address": { "$anchor": "addressDef", "type": "object" } },
  "properties": { "address": { "$ref": "#/$defs/address" }, "phone": { "type": "string" } },
  "allOf": [{ "anyOf": [{ "required": ["phone"] }, { "required": ["address"] }] }],
  "if": { "required": ["phone"] }, "then": { "minProperties": 1 }, "else": { "required": ["address"] }
}`);
const HEADER_SCHEMA = { type: "object", properties: { region: { type: "string", "x-mcp-header": "Region" } } };

function createMcp() {
  const capabilities = { logging: {}, completions: {}, resources: { subscribe: true } };
  const options = { capabilities, requestState: { verify: states.verify } };
  const mcp = new sdk.McpServer({ name: "conformance", version: "1" }, options);
  const description = "For the conformance suite";
  const tool = (name, run, schema) =>
    mcp.registerTool(name, { description, inputSchema: schema && sdk.fromJsonSchema(schema) }, run);
  for (const [name, run] of Object.entries(TOOLS)) tool(`test_${name}`, run);
  tool("json_schema_2020_12_tool", said, RICH_SCHEMA);
  tool("test_header", said, HEADER_SCHEMA);
  tool("test_trigger_tool_change", () => said(port ? stateless.notify.toolsChanged() : mcp.sendToolListChanged()));
  tool("test_trigger_prompt_change", () =>
    said(port ? stateless.notify.promptsChanged() : mcp.sendPromptListChanged()),
  );

  const resource = (name, uri, read) =>
    mcp.registerResource(name, uri, { description }, ({ href }) => ({ contents: [{ uri: href, ...read(href) }] }));
  const asText = (text) => ({ mimeType: "text/plain", text });
  resource("text", "test://static-text", asText);
  resource("watched", "test://watched-resource", asText);
  resource("binary", "test://static-binary", () => ({ mimeType: "image/png", blob: BYTES }));
  resource("template", new sdk.ResourceTemplate("test://template/{id}/data", { list: undefined }), asText);
  for (const method of ["resources/subscribe", "resources/unsubscribe"])
    mcp.server.setRequestHandler(method, () => ({}));

  const addPrompt = (name, run, shape) =>
    mcp.registerPrompt(`test_${name}`, { description, argsSchema: shape && z.object(shape) }, run);
  addPrompt("simple_prompt", () => prompt(words("Hello")));
  addPrompt("prompt_with_image", () => prompt(IMAGE, words("Describe it")));
  addPrompt("prompt_with_arguments", ({ arg1, arg2 }) => prompt(words(`${arg1} ${arg2}`)), {
    arg1: sdk.completable(z.string(), (start) => [start]),
    arg2: z.string(),
  });
  addPrompt("prompt_with_embedded_resource", ({ resourceUri }) => prompt(embedded(resourceUri)), {
    resourceUri: z.string(),
  });
  addPrompt("input_required_result_prompt", asks([{ user_context: ASK.name }], prompt(words("Thanks"))));
  return mcp;
}

/** An event's id is its place in the list. */
function eventStore() {
  const events = [];
  return {
    storeEvent: async (stream, message) => String(events.push({ stream, message })),
    async replayEventsAfter(last, { send }) {
      const { stream } = events[Number(last) - 1];
      for (let at = Number(last); at < events.length; at++)
        if (events[at].stream === stream) await send(String(at + 1), events[at].message);
      return stream;
    },
  };
}

const stateless = sdk.createMcpHandler(createMcp, { legacy: "reject" });
const sessions = new Map();

async function answer(request) {
  const refusal =
    sdk.hostHeaderValidationResponse(request, sdk.localhostAllowedHostnames()) ??
    sdk.originValidationResponse(request, sdk.localhostAllowedOrigins());
  if (refusal) return refusal;
  if (!(await sdk.isLegacyRequest(request))) return stateless.fetch(request);
  const id = request.headers.get("mcp-session-id");
  if (id) return sessions.get(id)?.handleRequest(request) ?? new Response("No such session", { status: 404 });
  const transport = new sdk.WebStandardStreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    onsessioninitialized: (made) => sessions.set(made, transport),
    onsessionclosed: (ended) => sessions.delete(ended),
    eventStore: eventStore(),
    // Longer than the suite waits, so a proxy must ask for the rest when its client does.
    retryInterval: 10_000,
  });
  await createMcp().connect(transport);
  return transport.handleRequest(request);
}

async function serveRequest(request, response) {
  const { method, url, headers } = request;
  const gone = new AbortController();
  response.on("close", () => gone.abort());
  const body = method === "POST" ? await buffer(request) : undefined;
  const made = await answer(new Request(`http://localhost${url}`, { method, headers, body, signal: gone.signal }));
  response.writeHead(made.status, Object.fromEntries(made.headers)).flushHeaders();
  await pipeline(made.body ? Readable.fromWeb(made.body) : [], response).catch(() => {});
}

if (port) createServer(serveRequest).listen(Number(port), "127.0.0.1");
else serveStdio(createMcp);
