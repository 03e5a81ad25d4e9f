import { expect, test } from "vitest";
import { run } from "./support/command.ts";
import { project, SERVER, source } from "./support/project.ts";
import { bare } from "./support/servers.ts";

const APPS = { "io.modelcontextprotocol/ui": { mimeTypes: ["text/html;profile=mcp-app"] } };
const WITH_APPS = ["--capabilities", JSON.stringify({ extensions: APPS })];

const tool = (name, _meta) => ({ name, description: name, inputSchema: { type: "object" }, _meta });
const app = (name, resourceUri) => tool(name, { ui: { resourceUri } });
const check = (where, ...flags) => run(["check", "--json", "--slow-start", "60000", ...flags, "--", ...SERVER], where);

test.each(["handshake", "stateless"])(
  "a ui:// resource need not be listed, and is read once, in the %s era",
  async (era) => {
    const tools = [
      app("a", "ui://app"),
      tool("b", { "ui/resourceUri": "ui://app" }),
      tool("c", { ui: { visibility: ["app"] } }),
    ];
    const where = project(source({ era, tools, resources: [] }));
    expect((await check(where, "--strict")).json).toMatchObject({ ok: true, findings: [] });
    expect(where.received("resources/read")).toMatchObject([{ params: { uri: "ui://app" } }]);
  },
);

test("each tool whose resource is missing, empty or no ui:// URI is an error", async () => {
  const tools = [
    app("sound", "ui://app"),
    app("missing", "ui://gone"),
    tool("flat", { "ui/resourceUri": "ui://gone" }),
    tool("both", { "ui/resourceUri": "ui://gone", ui: { resourceUri: "ui://gone" } }),
    app("empty", "ui://empty"),
    app("web", "file:///app.html"),
  ];
  const server = bare(`
    if (method === "tools/list") return answer(${JSON.stringify({ tools })});
    if (params?.uri === "ui://gone") return write({ id, error: { code: -32002, message: "Resource not found" } });
    if (params?.uri) answer({ contents: params.uri === "ui://empty" ? [] : [{ uri: params.uri, text: "<p>" }] });`);
  const { code, json } = await check(project(server));
  const found = (name, path, text) => ({ rule: "ui-resource", name, path, message: expect.stringContaining(text) });
  expect(json.findings).toMatchObject([
    found("missing", "/_meta/ui/resourceUri", '"ui://gone" cannot be read (MCP error -32002: Resource not found)'),
    found("flat", "/_meta/ui~1resourceUri", "cannot be read"),
    found("both", "/_meta/ui/resourceUri", "cannot be read"),
    found("empty", "/_meta/ui/resourceUri", "has no content"),
    found("web", "/_meta/ui/resourceUri", "is not a ui:// URI"),
  ]);
  expect(code).toBe(1);
});

test("a server that exits on the read is an error", async () => {
  const where = project(source({ tools: [app("a", "ui://app")], on: { "resources/read": "exit" } }));
  expect((await check(where)).json.findings).toMatchObject([
    { rule: "ui-resource", message: expect.stringContaining("code 9") },
  ]);
});

test("--capabilities JSON adds to the default, which a snapshot still decides and records", async () => {
  const where = project();
  const update = ["--era", "handshake", "--snapshot", "mcp.json", "--update"];
  await check(where, "--era", "handshake", ...WITH_APPS);
  await check(where, ...update, "--capabilities", "none");
  await check(where, ...update, ...WITH_APPS);
  const [all, none, more] = where.received("initialize").map(({ params }) => params.capabilities);
  expect(all).toMatchObject({ sampling: {}, extensions: APPS });
  expect([none, more]).toEqual([{}, { extensions: APPS }]);
  expect(JSON.parse(where.read("mcp.json"))).toMatchObject({ reloaderooSnapshot: 2, capabilities: "none" });
});

test("--capabilities JSON goes with each stateless request, and any other word is refused", async () => {
  const where = project(source({ era: "stateless" }));
  await check(where, ...WITH_APPS);
  expect(where.received("tools/list")[0].params._meta).toMatchObject({
    "io.modelcontextprotocol/clientCapabilities": { extensions: APPS },
  });
  expect((await check(where, "--capabilities", "some")).stderr).toContain("must be all, none or a JSON object");
});
