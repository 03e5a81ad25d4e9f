import { resolve } from "node:path";
import { planFor } from "../../app/plan.ts";
import { Failure } from "../../base/failure.ts";
import { CHILD_ARGS_VARIABLE, CHILD_COMMAND_VARIABLE, proxyOptions } from "../../config/proxy-options.ts";
import { command } from "../command.ts";
import { runProxy } from "../proxy-command.ts";

function commandFromVariables(env: NodeJS.ProcessEnv, url: string | undefined): string[] {
  const program = env[CHILD_COMMAND_VARIABLE];
  if (!program && url) return [];
  if (!program) throw new Failure("Child command is required. Example: reloaderoo -- node server.js");
  return [program, ...(env[CHILD_ARGS_VARIABLE]?.split(",").map((word) => word.trim()) ?? [])].filter(Boolean);
}

export const proxy = command({
  meta: { description: "Keep a client attached while the server is reloaded (the default command)" },
  options: proxyOptions,
  serverCommand: "bare",
  examples: [
    "reloaderoo -- node server.js",
    'reloaderoo --watch src --build "npm run build" -- node dist/index.js',
    "reloaderoo --url http://127.0.0.1:{port}/mcp --watch src -- node src/server.js --port {port}",
    "reloaderoo --listen 3000 --watch src -- node src/server.js",
    "reloaderoo --name weather --env-file .env python server.py",
  ],
  run({ options, given, serverCommand, host, runCommand }) {
    const run = serverCommand.length > 0 ? serverCommand : commandFromVariables(host.env, options.url);
    const project = { dir: resolve(options.workingDir ?? "."), run };
    return runProxy(() => planFor(project, given, host.env), { host, runCommand });
  },
});
