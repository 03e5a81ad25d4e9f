import { whenAborted } from "../base/time.ts";
import { VERSION } from "../base/version.ts";
import { locateProgram } from "../child/command.ts";
import type { Plan } from "../config/plan.ts";
import type { Invocation } from "./command.ts";
import { ProxyRun } from "./proxy-run.ts";

/** What `proxy` and `dev` do once they know how to make a plan. */
export async function serveOnStdio(
  makePlan: () => Promise<Plan>,
  { host, runInside }: Pick<Invocation<never>, "host" | "runInside">,
  { replacesBackground = false } = {},
): Promise<number> {
  const plan = await makePlan();
  const { options, server, builds, project } = plan;
  // A build may be what creates the program.
  if (builds.length === 0) locateProgram(server);
  if (options.dryRun) {
    for (const { text } of project.notes ?? []) host.stderr.write(`${text}\n`);
    if (!options.quiet) host.stderr.write((await import("./dry-run.ts")).dryRunReport(plan));
    return 0;
  }
  if (!options.quiet) host.stderr.write(`reloaderoo ${VERSION}: proxying ${server.program}\n`);
  const proxyRun = new ProxyRun(plan, makePlan, { input: host.stdin, output: host.stdout }, host);
  const name = options.session;
  const session = name
    ? new (await import("./session-host.ts")).SessionHost(
        { name, dir: project.dir, replacesBackground },
        proxyRun,
        runInside,
      )
    : undefined;
  await session?.openWhenFree();
  await proxyRun.serve(whenAborted(host.signal), session);
  return 0;
}
