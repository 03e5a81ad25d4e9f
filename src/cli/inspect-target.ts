import { resolve } from "node:path";
import { Failure } from "../base/failure.ts";
import { Log } from "../base/log.ts";
import { commandOf, requireDirectory } from "../child/command.ts";
import type { targetOptions } from "../config/inspect-options.ts";
import { Inspector } from "../inspect/inspector.ts";
import { stdioTarget } from "../inspect/stdio-target.ts";
import type { Invocation } from "./command.ts";

/** An inspector for the server that the command line names. */
export function inspectorFor({ options, given, serverCommand, host }: Invocation<typeof targetOptions>): Inspector {
  if (serverCommand.length === 0) throw new Failure("Child command required after --");
  const log = new Log(host.stderr, options.logLevel);
  const echo = options.quiet ? undefined : log.echo;
  const server = commandOf(serverCommand, requireDirectory(resolve(options.workingDir ?? ".")), host.env);
  log.say("debug", `Starting ${server.program} in ${server.cwd}`);
  return new Inspector(stdioTarget(server, echo), {
    era: options.era,
    timeoutMs: options.timeout,
    progressExtends: given.timeout === undefined,
    show: (line) => echo?.(`${line}\n`),
  });
}
