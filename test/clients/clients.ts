// How each client is run without a terminal or an account, and what it is known to do.
//   setUp       points it at the model, lets it call the server unasked, and gives its command and variables
//   toolName    what it calls a tool of the server "greeter"
//   search      the step by which a model loads a tool's definition, if the client holds definitions back
//   stateless   whether it speaks the protocol of 2026-07-28
//   lacksToken  it cannot send a token that is in a variable
//   follows     which changes of the tool list it passes on to the model
import { join } from "node:path";
import { anthropic, gemini, openAiChat, openAiResponses } from "./apis.ts";

const KEY = "not-a-key";
const PROMPT = "Improve the greeter.";
const QUIET = { privacy: { usageStatisticsEnabled: false }, general: { enableAutoUpdate: false } };

export const CLIENTS = {
  "claude-code": {
    api: anthropic,
    toolName: (tool) => `mcp__greeter__${tool}`,
    search: (name) => ({ name: "ToolSearch", input: { query: `select:${name}` } }),
    stateless: true,
    follows: { tools: true, schemas: false },
    setUp: ({ url }) => ({
      command: ["claude", "--print", PROMPT, "--allowedTools", "mcp__greeter", "--permission-mode", "default"],
      env: { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: KEY, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" },
    }),
  },
  codex: {
    api: openAiResponses,
    namespace: "mcp__greeter",
    toolName: (tool) => tool,
    stateless: true,
    follows: { tools: false, schemas: false },
    setUp({ url }) {
      const settings = [
        'model_provider="scripted"',
        `model_providers.scripted={ name = "scripted", base_url = "${url}/v1", wire_api = "responses" }`,
        'mcp_servers.greeter.default_tools_approval_mode="approve"',
        "analytics.enabled=false",
      ].flatMap((setting) => ["--config", setting]);
      return { command: ["codex", "exec", "--skip-git-repo-check", "--model", "scripted", ...settings, PROMPT] };
    },
  },
  gemini: {
    api: gemini,
    toolName: (tool) => `mcp_greeter_${tool}`,
    follows: { tools: true, schemas: true },
    setUp({ url, save }) {
      save(".gemini/settings.json", { ...QUIET, security: { auth: { selectedType: "gemini-api-key" } } });
      return {
        command: ["gemini", "--model", "gemini-2.5-pro", "--approval-mode", "yolo", "--prompt", PROMPT],
        env: { GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: KEY, GEMINI_CLI_TRUST_WORKSPACE: "true" },
      };
    },
  },
  opencode: {
    api: openAiChat,
    toolName: (tool) => `greeter_${tool}`,
    follows: { tools: true, schemas: true },
    setUp({ url, save }) {
      const options = { baseURL: `${url}/v1`, apiKey: KEY };
      const scripted = { npm: "@ai-sdk/openai-compatible", options, models: { model: { tool_call: true } } };
      save(".config/opencode/opencode.json", { autoupdate: false, provider: { scripted } });
      return {
        command: ["opencode", "run", "--pure", "--model", "scripted/model", "--title", "Greeter", PROMPT],
        env: { OPENCODE_DISABLE_MODELS_FETCH: "1", OPENCODE_DISABLE_DEFAULT_PLUGINS: "1", npm_config_offline: "true" },
      };
    },
  },
  copilot: {
    api: openAiChat,
    toolName: (tool) => `greeter-${tool}`,
    stateless: true,
    follows: { tools: true, schemas: true },
    setUp: ({ url }) => ({
      command: ["copilot", "--prompt", PROMPT, "--model", "scripted", "--allow-tool=greeter", "--disable-builtin-mcps"],
      env: { COPILOT_PROVIDER_BASE_URL: `${url}/v1`, COPILOT_PROVIDER_API_KEY: KEY, COPILOT_OFFLINE: "true" },
    }),
  },
  qwen: {
    api: openAiChat,
    toolName: (tool) => `mcp__greeter__${tool}`,
    // Its search gives definitions as text, and one tool of its own makes all the calls.
    search: (name, step) => ({ name: "tool_search", input: { query: `select:${name}`, max_results: 1 + (step % 20) } }),
    definitionIn: (result) => /<function>.*<\/function>/.exec(result)?.[0],
    wrap: (name, input) => ({ name: "tool_call", input: { name, arguments: input } }),
    follows: { tools: false, schemas: false },
    setUp({ url, save }) {
      const memory = { enableManagedAutoMemory: false };
      save(".qwen/settings.json", { ...QUIET, memory, security: { auth: { selectedType: "openai" } } });
      return {
        command: ["qwen", "--approval-mode", "yolo", PROMPT],
        env: { OPENAI_BASE_URL: `${url}/v1`, OPENAI_API_KEY: KEY, OPENAI_MODEL: "scripted" },
      };
    },
  },
  cline: {
    api: openAiChat,
    toolName: (tool) => `greeter__${tool}`,
    lacksToken: true,
    follows: { tools: false, schemas: false },
    setUp({ url }) {
      const cline = join(process.env.CLIENT_PREFIX, "node_modules/cline/bin/cline");
      return {
        before: [cline, "auth", "-p", "openai-compatible", "-k", KEY, "-m", "scripted", "-b", `${url}/v1`],
        command: [cline, "--act", "--auto-approve", "true", PROMPT],
        env: { CLINE_NO_AUTO_UPDATE: "1", CLINE_TELEMETRY_DISABLED: "1", CLINE_SESSION_BACKEND_MODE: "local" },
      };
    },
  },
};
