import { resolve } from "node:path";
import { resolveTarget } from "../../app/target.ts";
import { Failure } from "../../base/failure.ts";
import { runCheck } from "../../check/check.ts";
import { CAPABILITY_CHOICES } from "../../check/examine.ts";
import { reportAsJson, reportAsText } from "../../check/report.ts";
import { serverOptions } from "../../config/inspect-options.ts";
import { choice, milliseconds, text, toggle } from "../../config/option.ts";
import { proxyOptions } from "../../config/proxy-options.ts";
import { command } from "../command.ts";

export const check = command({
  meta: { description: "Find what makes clients drop a server, and changes that break its callers" },
  options: {
    snapshot: text({ hint: "file", description: "Compare tools, prompts and resources with this file" }),
    update: toggle({ description: "Write the snapshot" }),
    strict: toggle({ description: "Fail on warnings and on any difference from the snapshot" }),
    json: toggle({ description: "Print the report as JSON" }),
    capabilities: choice({
      choices: CAPABILITY_CHOICES,
      default: undefined,
      description: "Whether to declare roots, sampling and elicitation. The default is the snapshot's, or else all",
    }),
    knownAs: text({ hint: "name", description: "The server's name in clients, which counts in a tool name's length" }),
    name: { ...proxyOptions.name, description: "The proxy's prefix, which counts in a tool name's length" },
    slowStart: milliseconds({ min: 1, default: 1000, description: "Warn of a start that takes longer" }),
    ...serverOptions,
    timeout: { ...serverOptions.timeout, description: "The time limit for starting and listing" },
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
      capabilities: options.capabilities,
      era: options.era,
      timeoutMs: options.timeout,
      slowStartMs: options.slowStart,
      signal: host.signal,
      naming: { server: options.knownAs ?? options.server, prefix: options.name ? `${options.name}_` : "" },
      snapshot: options.snapshot && resolve(host.cwd, options.snapshot),
      update: options.update,
      strict: options.strict,
    });
    host.stdout.write(options.json ? reportAsJson(report) : reportAsText(report));
    return report.ok ? 0 : 1;
  },
});
