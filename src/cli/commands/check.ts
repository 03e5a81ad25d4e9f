import { resolve } from "node:path";
import * as v from "valibot";
import { resolveTarget } from "../../app/target.ts";
import { Failure } from "../../base/failure.ts";
import { isObject, type JsonObject } from "../../base/record.ts";
import { runCheck } from "../../check/check.ts";
import { CAPABILITY_CHOICES, type Capabilities } from "../../check/examine.ts";
import { reportAsJson, reportAsText } from "../../check/report.ts";
import { replyOptions, serverOptions } from "../../config/inspect-options.ts";
import { integer, milliseconds, type Option, text, toggle } from "../../config/option.ts";
import { prefixOf } from "../../config/plan.ts";
import { proxyOptions } from "../../config/proxy-options.ts";
import { command } from "../command.ts";

const isChoice = (value: unknown) => CAPABILITY_CHOICES.some((each) => each === value);

const capabilities: Option<Capabilities | JsonObject | undefined> = {
  description:
    "More capabilities as JSON, or whether to declare roots, sampling and elicitation (by default as the snapshot did, or else all)",
  hint: "all|none|json",
  choices: CAPABILITY_CHOICES,
  default: undefined,
  schema: v.custom((value) => isChoice(value) || isObject(value), "must be all, none or a JSON object"),
  fromText: (typed) => replyOptions.capabilities.fromText?.(typed) ?? typed.toLowerCase(),
};

const maxTokens: Option<number | undefined> = {
  ...integer({ hint: "n", min: 0, default: 0, description: "Fail if the tools' estimated tokens come to more" }),
  default: undefined,
};

export const check = command({
  meta: { description: "Find what makes clients drop a server, and changes that break its callers" },
  options: {
    snapshot: text({ hint: "file", description: "Compare tools, prompts and resources with this file" }),
    update: toggle({ description: "Write the snapshot" }),
    strict: toggle({ description: "Fail on warnings and on any difference from the snapshot" }),
    json: toggle({ description: "Print the report as JSON" }),
    maxTokens,
    capabilities,
    knownAs: text({ hint: "name", description: "The server's name in clients, which counts in a tool name's length" }),
    name: { ...proxyOptions.name, description: "The proxy's prefix, which counts in a tool name's length" },
    slowStart: milliseconds({ min: 1, default: 1000, description: "Warn of a start that takes longer" }),
    ...serverOptions,
    timeout: { ...serverOptions.timeout, description: "The time limit for starting, listing and reading apps" },
  },
  serverCommand: "after --",
  examples: [
    "reloaderoo check -- node server.js",
    "reloaderoo check --snapshot mcp-snapshot.json --update -- node server.js",
    "reloaderoo check --snapshot mcp-snapshot.json --strict --known-as weather -- node server.js",
  ],
  async run(invocation) {
    const { options, host } = invocation;
    if (options.update && !options.snapshot) throw new Failure("--update needs --snapshot <file>");
    const report = await runCheck(() => resolveTarget(invocation), {
      capabilities: isObject(options.capabilities) ? undefined : options.capabilities,
      moreCapabilities: isObject(options.capabilities) ? options.capabilities : undefined,
      maxTokens: options.maxTokens,
      era: options.era,
      timeoutMs: options.timeout,
      slowStartMs: options.slowStart,
      signal: host.signal,
      naming: { server: options.knownAs ?? options.server, prefix: prefixOf(options) },
      snapshot: options.snapshot && resolve(host.cwd, options.snapshot),
      update: options.update,
      strict: options.strict,
    });
    host.stdout.write(options.json ? reportAsJson(report) : reportAsText(report));
    return report.ok ? 0 : 1;
  },
});
