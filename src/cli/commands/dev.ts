import { resolve } from "node:path";
import { planFor } from "../../app/plan.ts";
import { loadProject } from "../../app/project.ts";
import { devOptions } from "../../config/proxy-options.ts";
import { command } from "../command.ts";
import { runProxy } from "../proxy-command.ts";

export const dev = command({
  meta: { description: "Build, run and watch the project that reloaderoo.toml or synf.toml describes" },
  options: devOptions,
  positionals: [{ name: "dir", description: "The project's folder; the current one by default", optional: true }],
  examples: ["reloaderoo dev", "reloaderoo dev ~/code/weather --poll"],
  run({ options, given, positionals, host, runCommand }) {
    const dir = resolve(positionals[0] ?? options.workingDir ?? ".");
    const makePlan = async () => planFor(loadProject(dir, host.env), { ...given, session: options.session }, host.env);
    return runProxy(makePlan, { host, runCommand }, { replacesBackground: true });
  },
});
