import { resolve } from "node:path";
import { planFor } from "../../config/plan.ts";
import { loadProject } from "../../config/project-file.ts";
import { proxyOptions } from "../../config/proxy-options.ts";
import { command } from "../command.ts";
import { serveOnStdio } from "../proxy-serve.ts";

export const dev = command({
  meta: { description: "Build, run and watch the project that reloaderoo.toml or synf.toml describes" },
  options: proxyOptions,
  positionals: [{ name: "dir", description: "The project's folder; the current one by default", optional: true }],
  examples: ["reloaderoo dev", "reloaderoo dev ~/code/weather --poll"],
  run({ options, given, positionals, host, runInside }) {
    const dir = resolve(positionals[0] ?? options.workingDir ?? ".");
    return serveOnStdio(async () => planFor(loadProject(dir, host.env), given, host.env), { host, runInside });
  },
});
