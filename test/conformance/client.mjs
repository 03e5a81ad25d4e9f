// The client that the conformance suite starts, with a server's URL. It only runs the built command.
import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";

const MAIN = fileURLToPath(new URL("../../dist/main.js", import.meta.url));
const { MCP_CONFORMANCE_SCENARIO: scenario, MCP_CONFORMANCE_PROTOCOL_VERSION: version } = process.env;
const context = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
const server = ["--url", process.argv.at(-1), "--era", version >= "2026-07-28" ? "stateless" : "handshake"];

function attempt(...words) {
  return spawnSync(process.execPath, [MAIN, "inspect", ...words, ...server], { encoding: "utf8" });
}

function inspect(...words) {
  const { status, stdout, stderr } = attempt(...words);
  if (status !== 0) throw new Error(`inspect ${words.join(" ")} exited with ${status}: ${stdout}${stderr}`);
  return JSON.parse(stdout);
}

const call = (name, args, ...flags) => inspect("call-tool", name, "--params", JSON.stringify(args), ...flags);
const tools = () => inspect("list-tools").tools;
const callEach = (args, ...flags) => tools().map(({ name }) => call(name, args, ...flags));

/** Reads a skill's files in turn. The suite fails us if we go on after the first, which it has tampered with. */
function readSkill(mismatch) {
  const [{ resources }] = inspect("request", "skills/list").skills;
  for (const { uri } of resources) {
    const { status, stderr } = attempt("read-resource", uri);
    // Any other failure must not pass for a refusal.
    if (status === 1 && stderr.includes(`${mismatch} is `)) return;
  }
}

const SCENARIOS = {
  initialize: () => inspect("server-info"),
  tools_call: () => inspect("call-tool", "add_numbers", "a=2", "b=3"),
  "elicitation-sep1034-client-defaults": () => callEach({}, "--elicitation-reply", "accept"),
  "sse-retry": () => call("test_reconnection", {}),
  "request-metadata": () =>
    inspect("list-tools", "--root", "file:///project", "--sampling-reply", "Hi", "--elicitation-reply", "decline"),
  "sep-2322-client-request-state": () => callEach({}, "--elicitation-reply", '{"confirmed":true}'),
  "http-standard-headers"() {
    callEach({});
    for (const { uri } of inspect("list-resources").resources) inspect("read-resource", uri);
    for (const { name } of inspect("list-prompts").prompts) inspect("get-prompt", name);
  },
  "http-custom-headers": () => context.toolCalls.map((each) => call(each.name, each.arguments)),
  "http-invalid-tool-headers"() {
    callEach({ region: "north" });
    // The suite fails us if one of the tools that list-tools left out can be called by its name.
    for (const { name } of inspect("request", "tools/list").tools) attempt("call-tool", name, "-q");
  },
  "json-schema-ref-no-deref": () => inspect("list-tools"),
  "json-schema-2020-12-preservation"() {
    const { inputSchema } = tools().find(({ name }) => name === "json_schema_2020_12_tool");
    call("json_schema_echo", { schema: inputSchema });
  },
  "sep-2640-client-no-prefetch": () => inspect("request", "skills/list"),
  "sep-2640-client-verify-digest": () => readSkill("digest"),
  "sep-2640-client-verify-size": () => readSkill("size"),
  "sep-2640-client-verify-frontmatter": () => readSkill("frontmatter.description"),
};

SCENARIOS[scenario]();
