import { resolve } from "node:path";
import { Failure } from "../../base/failure.ts";
import { Log, type LogLevel } from "../../base/log.ts";
import { MIB } from "../../base/text.ts";
import { formatDuration, whenAborted } from "../../base/time.ts";
import { VERSION } from "../../base/version.ts";
import { type Command, commandOf, locateProgram, requireDirectory } from "../../child/command.ts";
import { LogRing } from "../../child/log-ring.ts";
import {
  CHILD_ARGS_VARIABLE,
  CHILD_COMMAND_VARIABLE,
  type ProxyValues,
  proxyOptions,
} from "../../config/proxy-options.ts";
import { ReloadProxy } from "../../proxy/proxy.ts";
import { CommandLauncher } from "../../supervisor/command-launcher.ts";
import { command } from "../command.ts";

function commandFromVariables(env: NodeJS.ProcessEnv): string[] {
  const program = env[CHILD_COMMAND_VARIABLE];
  if (!program) throw new Failure("Child command is required. Example: reloaderoo -- node server.js");
  return [program, ...(env[CHILD_ARGS_VARIABLE]?.split(",").map((word) => word.trim()) ?? [])].filter(Boolean);
}

function dryRunReport(server: Command, program: string, options: ProxyValues): string {
  const rows = {
    "Child Command": program,
    "Child Args": server.args.join(" ") || "(none)",
    "Working Dir": server.cwd,
    "Log Level": options.debug ? "debug" : options.logLevel,
    "Auto Restart": options.autoRestart,
    "Max Restarts": options.maxRestarts,
    "Restart Delay": formatDuration(options.restartDelay),
    "Operation Timeout": formatDuration(options.restartTimeout),
  };
  const lines = Object.entries(rows).map(([label, value]) => `  ${label}: ${value}\n`);
  return `=== Configuration Validation ===\nValid: Yes\n\nConfiguration:\n${lines.join("")}`;
}

export const proxy = command({
  meta: { description: "Keep a client attached while the server is reloaded (the default command)" },
  options: proxyOptions,
  serverCommand: "bare",
  examples: ["reloaderoo -- node server.js"],
  async run({ options, serverCommand, host }) {
    const words = serverCommand.length > 0 ? serverCommand : commandFromVariables(host.env);
    const server = commandOf(words, requireDirectory(resolve(options.workingDir ?? ".")), host.env);
    const program = locateProgram(server);
    if (options.dryRun) {
      if (!options.quiet) host.stderr.write(dryRunReport(server, program, options));
      return 0;
    }
    const log = new Log(host.stderr, options.debug ? "debug" : options.logLevel);
    if (options.logFile) log.appendTo(resolve(options.logFile));
    if (!options.quiet) log.echo(`reloaderoo ${VERSION}: proxying ${server.program}\n`);
    log.say("debug", `Server command: ${program}, in ${server.cwd}`);
    const ring = new LogRing();
    const settings = { ...options, maxMessageBytes: options.maxMessageSize * MIB };
    const report = (level: LogLevel, message: string) => {
      log.say(level, message);
      ring.add("system", message);
    };
    const context = { settings, ring, report, echo: log.echo, wires: { client: settings, server: settings } };
    const streams = { input: host.stdin, output: host.stdout };
    await new ReloadProxy(streams, new CommandLauncher(server, ring, log), context).run(whenAborted(host.signal));
    return 0;
  },
});
