import { resolve } from "node:path";
import type { Host } from "../base/host.ts";
import { whenAborted } from "../base/time.ts";
import { serveInBackground } from "../sessions/background.ts";
import { type CommandRunner, Session } from "../sessions/session.ts";
import { requireProgram } from "./plan.ts";
import { ProxyApp } from "./proxy-app.ts";
import { type SessionChoice, sessionServer } from "./session-target.ts";

/** The process behind a background session: a proxy whose only clients are terminals. */
export const runBackgroundSession = (host: Host, runCommand: CommandRunner): Promise<number> =>
  serveInBackground(host, async ({ cwd, ...request }: Omit<SessionChoice, "host"> & { cwd: string }) => {
    const { session, workingDir = ".", idleTimeout } = request.options;
    const name = session as string;
    // These are the terminal's settings for one call, not the session's.
    const given = { ...request.given, quiet: undefined, logLevel: "info" as const };
    const { makePlan } = await sessionServer({ ...request, given, host: { cwd, env: host.env } });
    const firstPlan = requireProgram(await makePlan());
    const app = new ProxyApp({ firstPlan, makePlan, host, restartHint: `run \`reloaderoo session restart ${name}\`` });
    const backgroundSession = new Session(
      { name, dir: resolve(cwd, workingDir), idleMs: idleTimeout, runCommand },
      app,
    );
    if (!(await backgroundSession.open())) return undefined;
    return () => app.run(Promise.race([backgroundSession.ended, whenAborted(host.signal)]), backgroundSession);
  });
