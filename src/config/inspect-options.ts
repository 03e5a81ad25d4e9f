import { ERA_CHOICES } from "../mcp/era.ts";
import { choice, integer, toggle } from "./option.ts";
import { proxyOptions } from "./proxy-options.ts";

/** How to reach a server. The variables are the proxy's, so they do not apply here, except for the time limit. */
export const targetOptions = {
  workingDir: { ...proxyOptions.workingDir, variable: undefined },
  era: choice({ choices: ERA_CHOICES, default: "auto", description: "The protocol era to speak" }),
  timeout: integer({
    short: "t",
    hint: "ms",
    min: 1,
    max: 2 ** 31 - 1,
    default: 30_000,
    variable: proxyOptions.restartTimeout.variable,
    description: "The time limit, start-up included. Unless it is given, progress starts it anew",
  }),
  quiet: toggle({ short: "q", description: "Hide the server's stderr, progress and log messages" }),
  logLevel: { ...proxyOptions.logLevel, variable: undefined },
};

export const outputOptions = {
  raw: toggle({ description: "Print the bare result as JSON, which is the default" }),
};
