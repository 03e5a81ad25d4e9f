import { VERSION } from "../../base/version.ts";
import { fromVariables, toggle } from "../../config/option.ts";
import { CHILD_ARGS_VARIABLE, CHILD_COMMAND_VARIABLE, proxyOptions } from "../../config/proxy-options.ts";
import { command } from "../command.ts";

const HIDDEN = "(set, value hidden)";

function configuration(env: NodeJS.ProcessEnv): string[] {
  const set = fromVariables(proxyOptions, env);
  const shown = {
    logLevel: set.logLevel,
    logFile: set.logFile,
    restartLimit: set.maxRestarts,
    autoRestart: set.autoRestart,
    operationTimeout: set.restartTimeout,
    restartDelay: set.restartDelay,
    childCommand: env[CHILD_COMMAND_VARIABLE],
    // A server's arguments often carry a token.
    childArgs: env[CHILD_ARGS_VARIABLE] && HIDDEN,
    workingDirectory: set.workingDir,
    debugMode: set.debug,
  };
  return Object.entries(shown).flatMap(([key, value]) =>
    value === undefined ? [] : `${key}: ${JSON.stringify(value)}`,
  );
}

const section = (title: string, lines: string[]) =>
  `\n${title}:\n${(lines.length > 0 ? lines : ["(none)"]).map((line) => `  ${line}\n`).join("")}`;

export const info = command({
  meta: { description: "Show the version, the system and the settings that variables make" },
  options: { verbose: toggle({ short: "v", description: "Also name the variables that start with MCP" }) },
  examples: ["reloaderoo info --verbose"],
  run({ options, host: { env, stdout } }) {
    let text = `reloaderoo v${VERSION}\n`;
    text += section("System Information", [
      `Node Version: ${process.version}`,
      `Platform: ${process.platform}`,
      `Architecture: ${process.arch}`,
      `Working Directory: ${process.cwd()}`,
    ]);
    text += section("Environment Configuration", configuration(env));
    if (options.verbose) {
      const names = Object.keys(env).filter((name) => name.startsWith("MCP"));
      const lines = names.sort().map((name) => `${name}=${HIDDEN}`);
      text += section("MCP-related Environment Variables", lines);
    }
    stdout.write(text);
    return 0;
  },
});
