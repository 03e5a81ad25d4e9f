import { requireProgram } from "../app/plan.ts";
import { serveOnStdio } from "../app/stdio-proxy.ts";
import { VERSION } from "../base/version.ts";
import type { Plan } from "../config/plan.ts";
import type { Invocation } from "./command.ts";

/** What `proxy` and `dev` do once they know how to make a plan. */
export async function runProxy(
  makePlan: () => Promise<Plan>,
  { host, runCommand }: Pick<Invocation<never>, "host" | "runCommand">,
  { replacesBackground = false } = {},
): Promise<number> {
  const plan = requireProgram(await makePlan());
  const { options, server, project } = plan;
  if (options.dryRun) {
    for (const { text } of project.notes ?? []) host.stderr.write(`${text}\n`);
    if (!options.quiet) host.stderr.write((await import("./dry-run.ts")).dryRunReport(plan));
    return 0;
  }
  if (!options.quiet) host.stderr.write(`reloaderoo ${VERSION}: proxying ${server.program}\n`);
  await serveOnStdio({ firstPlan: plan, makePlan, host }, { runCommand, replacesBackground });
  return 0;
}
