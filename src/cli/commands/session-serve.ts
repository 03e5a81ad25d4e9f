import { resolve } from "node:path";
import { Failure } from "../../base/failure.ts";
import { whenAborted } from "../../base/time.ts";
import { locateProgram } from "../../child/command.ts";
import type { Plan } from "../../config/plan.ts";
import { streamPair } from "../../jsonrpc/stream-pair.ts";
import { command, type Invocation } from "../command.ts";
import type { SessionRequest } from "../inspect-session.ts";
import { namedServer } from "../inspect-target.ts";
import { ProxyRun } from "../proxy-run.ts";
import { SessionHost } from "../session-host.ts";

async function prepare({ host, runInside }: Invocation<never>) {
  const request: SessionRequest = JSON.parse(await host.readInput("-"));
  const { options, cwd } = request;
  const name = options.session as string;
  // These are the terminal's settings for one call, not the session's.
  const given = { ...request.given, quiet: undefined, logLevel: "info" as const };
  const named = await namedServer({ ...request, given, host: { cwd, env: host.env } });
  const { makePlan } = named as { makePlan(): Promise<Plan> };
  const plan = await makePlan();
  if (plan.builds.length === 0) locateProgram(plan.server);
  const [nobody] = streamPair();
  const proxyRun = new ProxyRun(plan, makePlan, nobody, host);
  proxyRun.context.settings.restartHint = `run \`reloaderoo session restart ${name}\``;
  const hosting = { name, dir: resolve(cwd, options.workingDir ?? "."), idleMs: options.idleTimeout };
  const sessionHost = new SessionHost(hosting, proxyRun, runInside);
  return (await sessionHost.open()) ? { proxyRun, sessionHost } : undefined;
}

/** The process behind a background session: a proxy that has guests and no client of its own. */
export const serve = command({
  meta: { description: "Run a background session", hidden: true },
  examples: [],
  async run(invocation) {
    const { host } = invocation;
    const tell = (problem: string) => host.stdout.write(JSON.stringify(problem));
    try {
      const opened = await prepare(invocation as Invocation<never>);
      tell("");
      await opened?.proxyRun.serve(
        Promise.race([opened.sessionHost.ended, whenAborted(host.signal)]),
        opened.sessionHost,
      );
      return 0;
    } catch (error) {
      tell(Failure.from(error).report);
      return 1;
    }
  },
});
