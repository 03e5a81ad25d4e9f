import { resolve } from "node:path";
import { Failure } from "../base/failure.ts";
import { Log } from "../base/log.ts";
import { LogRing } from "../child/log-ring.ts";
import type { serverOptions } from "../config/inspect-options.ts";
import { type Plan, type Project, planFor } from "../config/plan.ts";
import type { Target } from "../inspect/inspector.ts";
import { stdioTarget } from "../inspect/stdio-target.ts";
import type { Host, Invocation } from "./command.ts";

type Naming = Pick<Invocation<typeof serverOptions>, "options" | "given" | "serverCommand"> & {
  host: Pick<Host, "cwd" | "env"> | Host;
};

/** A server to start, whose plan may be made again for a reload, or one to reach. */
type Named = { makePlan(): Promise<Plan> } | { url: string; headers: [string, string][]; sse?: boolean };

function requireOneServer({ options, serverCommand }: Naming): void {
  const ways = [serverCommand.length > 0 && "a command", options.url && "--url", options.config && "--config"].filter(
    Boolean,
  );
  if (ways.length > 1) throw new Failure(`Name the server in one way, not by both ${ways.join(" and ")}`);
  if (options.server && !options.config) throw new Failure("--server needs --config <file>");
}

/** The server that the command line names: by a command, a URL, a client's config file or the folder's own. */
export async function namedServer(naming: Naming): Promise<Named> {
  requireOneServer(naming);
  const { options, given, serverCommand, host } = naming;
  const dir = resolve(host.cwd, options.workingDir ?? ".");
  const planned = (project: () => Project, inherited = host.env): Named => {
    if (options.header.length > 0) throw new Failure("--header needs a server with a URL");
    return {
      makePlan: async () =>
        planFor(project(), { ...given, envFile: options.envFile.map((path) => resolve(dir, path)) }, inherited),
    };
  };
  if (serverCommand.length > 0) return planned(() => ({ dir, run: serverCommand }));
  if (options.url) return { url: options.url, headers: [] };
  if (options.config) {
    const { loadClientServer } = await import("../config/client-config.ts");
    const { withInputs } = await import("./client-inputs.ts");
    const { readEnvFiles } = await import("../config/env-files.ts");
    const variables = { ...readEnvFiles(options.envFile.map((path) => resolve(dir, path))), ...host.env };
    const file = resolve(host.cwd, options.config);
    const entry = await withInputs(
      () => loadClientServer(file, options.server, host.cwd, { ...variables, ...host.env }),
      host,
    );
    if (!("command" in entry)) return entry;
    const { program, args, cwd, env } = entry.command;
    // Left to the plan, which reads the files again at each reload.
    const own = Object.entries(env).filter(([name, value]) => name in host.env || value !== variables[name]);
    return planned(() => ({ dir: options.workingDir ? dir : cwd, run: [program, ...args] }), Object.fromEntries(own));
  }
  const { findProjectFile, loadProject } = await import("../config/project-file.ts");
  if (findProjectFile(dir)) return planned(() => loadProject(dir, host.env));
  throw new Failure("Child command required after --", {
    remedy:
      "Or give --url, --config or a running --session, or run `reloaderoo init` to describe this folder's server.",
  });
}

/** The named server, built and ready to be started or reached. */
export async function resolveTarget(invocation: Invocation<typeof serverOptions>): Promise<Target> {
  const { options, host } = invocation;
  const named = await namedServer(invocation);
  if ("url" in named) {
    const { httpTarget, parseHeader } = await import("../inspect/http/target.ts");
    const given = options.header.map(parseHeader);
    const replaced = new Set(given.map(([name]) => name.toLowerCase()));
    return httpTarget({
      ...named,
      headers: [...named.headers.filter(([name]) => !replaced.has(name.toLowerCase())), ...given],
    });
  }
  const { server, builds, project, options: planned } = await named.makePlan();
  const log = new Log(host.stderr, options.logLevel);
  const echo = options.quiet ? undefined : log.echo;
  for (const { level, text } of options.quiet ? [] : (project.notes ?? [])) log.say(level, text);
  for (const build of builds) {
    const { runBuild } = await import("../supervisor/build.ts");
    await runBuild(
      build,
      { ring: new LogRing(), echo, whereTheRestIs: "shown on stderr unless --quiet is given" },
      host.signal,
    );
  }
  log.say("debug", `Starting ${server.program} in ${server.cwd}`);
  return { ...stdioTarget(server, echo), prefixName: planned.name };
}
