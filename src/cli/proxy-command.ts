import { requireProgram } from "../app/plan.ts";
import { serveClients } from "../app/serve-clients.ts";
import { VERSION } from "../base/version.ts";
import type { Plan } from "../config/plan.ts";
import { serverName } from "../config/plan.ts";
import type { Invocation } from "./command.ts";

/** What `proxy` and `dev` do once they know how to make a plan. */
export async function runProxy(
  makePlan: () => Promise<Plan>,
  { host, runCommand }: Pick<Invocation<never>, "host" | "runCommand">,
  { replacesBackground = false } = {},
): Promise<number> {
  const plan = requireProgram(await makePlan());
  const { options, server, project } = plan;
  // A bad address is refused now, and not at each start.
  if (plan.address) (await import("../transport/http/server.ts")).endpointOf(plan.address, 1);
  if (options.dryRun) {
    for (const { text } of project.notes ?? []) host.stderr.write(`${text}\n`);
    if (!options.quiet) host.stderr.write((await import("./dry-run.ts")).dryRunReport(plan));
    return 0;
  }
  if (!options.quiet) host.stderr.write(`reloaderoo ${VERSION}: proxying ${server.program || serverName(plan)}\n`);
  await serveClients({ firstPlan: plan, makePlan, host }, { runCommand, replacesBackground });
  return 0;
}
