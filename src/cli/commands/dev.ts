import { resolve } from "node:path";
import { planFor } from "../../config/plan.ts";
import { loadProject } from "../../config/project-file.ts";
import { devOptions } from "../../config/proxy-options.ts";
import { command } from "../command.ts";
import { serveOnStdio } from "../proxy-serve.ts";

export const dev = command({
  meta: { description: "Build, run and watch the project that reloaderoo.toml or synf.toml describes" },
  options: devOptions,
  positionals: [{ name: "dir", description: "The project's folder; the current one by default", optional: true }],
  examples: ["reloaderoo dev", "reloaderoo dev ~/code/weather --poll"],
  run({ options, given, positionals, host, runInside }) {
    const dir = resolve(positionals[0] ?? options.workingDir ?? ".");
    const makePlan = async () => planFor(loadProject(dir, host.env), { ...given, session: options.session }, host.env);
    return serveOnStdio(makePlan, { host, runInside }, { replacesBackground: true });
  },
});
