import { formatDuration } from "../base/time.ts";
import { commandLine, findProgram } from "../child/command.ts";
import type { Plan } from "../config/plan.ts";

export function dryRunReport({ server, build, options, envFiles }: Plan): string {
  const rows = {
    "Child Command": findProgram(server) ?? server.program,
    "Child Args": server.args.join(" ") || "(none)",
    "Working Dir": server.cwd,
    "Log Level": options.debug ? "debug" : options.logLevel,
    "Auto Restart": String(options.autoRestart),
    "Max Restarts": String(options.maxRestarts),
    "Restart Delay": formatDuration(options.restartDelay),
    "Operation Timeout": formatDuration(options.restartTimeout),
    Build: build && commandLine(build.command),
    Watch: options.watch.join(", "),
    Ignore: options.ignore.join(", "),
    "Env Files": envFiles.join(", "),
    "Tool Prefix": options.name,
  };
  const lines = Object.entries(rows).flatMap(([label, value]) => (value ? `  ${label}: ${value}\n` : []));
  return `=== Configuration Validation ===\nValid: Yes\n\nConfiguration:\n${lines.join("")}`;
}
