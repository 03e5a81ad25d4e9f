import { relative } from "node:path";
import { formatDuration } from "../base/time.ts";
import { commandLine, findProgram } from "../child/command.ts";
import type { Plan } from "../config/plan.ts";
import { isExternal, withoutSecrets } from "../config/plan.ts";
import { mayHaveHooks } from "../runtime/inject.ts";
import { overview } from "../watch/overview.ts";
import { watchSettingsOf } from "../watch/settings.ts";

const section = (title: string, rows: [label: string, value: string | undefined][]) =>
  `\n${title}:\n${rows.flatMap(([label, value]) => (value ? `  ${label}: ${value}\n` : [])).join("")}`;

function watching(plan: Plan): string {
  const settings = watchSettingsOf(plan);
  const isHooked = settings.hooks && mayHaveHooks(plan.server);
  return section("Watching", [
    ["Hook", isHooked ? "yes" : settings.hooks ? "none for this command" : "off"],
    ["Linked Packages", settings.links.map((dir) => relative(settings.dir, dir)).join(", ")],
    ...overview(settings, isHooked),
  ]);
}

export function dryRunReport(plan: Plan): string {
  const { server, builds, options, envFiles } = plan;
  const rows = {
    "Child Command": isExternal(plan) ? "(none)" : (findProgram(server) ?? server.program),
    "Child Args": server.args.join(" ") || "(none)",
    "Working Dir": server.cwd,
    "Log Level": options.debug ? "debug" : options.logLevel,
    "Auto Restart": String(options.autoRestart),
    "Max Restarts": String(options.maxRestarts),
    "Restart Delay": formatDuration(options.restartDelay),
    "Operation Timeout": formatDuration(options.restartTimeout),
    Build: builds
      .map(({ command, linked }) => commandLine(command) + (linked ? ` (in ${command.cwd})` : ""))
      .join(", then "),
    Watch: options.watch.join(", "),
    Ignore: options.ignore.join(", "),
    "Env Files": envFiles.join(", "),
    "Tool Prefix": options.name,
    "Server URL": plan.address && withoutSecrets(plan.address.url),
    Listen: options.listen,
  };
  const configuration = section("Configuration", Object.entries(rows));
  return `=== Configuration Validation ===\nValid: Yes\n${configuration}${plan.isWatching ? watching(plan) : ""}`;
}
