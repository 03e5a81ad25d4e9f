import { resolve } from "node:path";
import { Failure } from "../base/failure.ts";
import type { Host } from "../base/host.ts";
import { Log } from "../base/log.ts";
import { terminalOf } from "../base/terminal.ts";
import { LastBuild } from "../build/last-build.ts";
import type { Command } from "../child/command.ts";
import { LogRing } from "../child/log-ring.ts";
import type { serverOptions } from "../config/inspect-options.ts";
import type { Options, Values } from "../config/option.ts";
import type { Plan, Project } from "../config/plan.ts";
import { isExternal, type ServerAddress } from "../config/plan.ts";
import { findProjectFile } from "../config/project-file.ts";
import type { Target } from "../inspect/inspector.ts";
import { connectionTo, type StdioOptions, startServer } from "../transport/stdio.ts";
import { planFor } from "./plan.ts";

/** A command line that names a server. */
export interface ServerChoice<Table extends Options = typeof serverOptions> {
  /** Flags over variables over defaults. */
  options: Values<Table>;
  /** Only what flags and variables set. */
  given: Partial<Values<Table>>;
  serverCommand: string[];
  host: Pick<Host, "cwd" | "env"> | Host;
}

/** A server to start, whose plan may be made again for a reload, or one to reach. */
type Named = { makePlan(): Promise<Plan> } | ServerAddress;

function requireOneServer({ options, serverCommand }: ServerChoice): void {
  const ways = [serverCommand.length > 0 ? "a command" : options.url && "--url", options.config && "--config"].filter(
    Boolean,
  );
  if (ways.length > 1) throw new Failure(`Name the server in one way, not by both ${ways.join(" and ")}`);
  if (options.server && !options.config) throw new Failure("--server needs --config <file>");
}

/** The server that the command line names: by a command, a URL, a client's config file or the folder's own. */
export async function namedServer(choice: ServerChoice, defaults?: Pick<Project, "watchesAll">): Promise<Named> {
  requireOneServer(choice);
  const { options, given, serverCommand, host } = choice;
  const dir = resolve(host.cwd, options.workingDir ?? ".");
  const planned = (project: () => Project, inherited = host.env): Named => ({
    makePlan: async () =>
      planFor(
        { ...defaults, ...project() },
        { ...given, envFile: options.envFile.map((path) => resolve(dir, path)) },
        inherited,
      ),
  });
  if (serverCommand.length > 0 || options.url) return planned(() => ({ dir, run: serverCommand }));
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
    if (!("command" in entry)) return { ...entry, defaultHeaders: entry.headers, headers: options.header };
    const { program, args, cwd, env } = entry.command;
    // Left to the plan, which reads the files again at each reload.
    const own = Object.entries(env).filter(([name, value]) => name in host.env || value !== variables[name]);
    return planned(() => ({ dir: options.workingDir ? dir : cwd, run: [program, ...args] }), Object.fromEntries(own));
  }
  if (findProjectFile(dir)) {
    const { loadProject } = await import("./project.ts");
    return planned(() => loadProject(dir, host.env));
  }
  throw new Failure("Child command required after --", {
    remedy:
      "Or give --url, --config or a running --session, or run `reloaderoo init` to describe this folder's server.",
  });
}

/** Without `echo`, a process's output appears only in failures. */
const stdioFor = (echo: StdioOptions["echo"]): StdioOptions => ({
  ring: new LogRing(),
  echo,
  fullLogHint: "shown on stderr unless --quiet is given",
});

/** With `own`, the server is started for each connection. */
async function httpTarget(address: ServerAddress, own?: { server: Command; stdio: StdioOptions }): Promise<Target> {
  const { endpointOf, httpServer, Ports, soleConnection } = await import("../transport/http/server.ts");
  const given = endpointOf(address, 1);
  const open = async () => {
    if (!own) return httpServer(given, address).connect();
    const { command, endpoint } = await new Ports().assign(own.server, address);
    const child = await startServer(command, own.stdio);
    return soleConnection(httpServer(endpoint, address, { child, stdio: own.stdio }), child.pid);
  };
  return { isHttp: true, open, ring: own?.stdio.ring };
}

/** The named server, built and ready to be started or reached. */
export async function resolveTarget(choice: ServerChoice & { host: Host }): Promise<Target> {
  const named = await namedServer(choice);
  return targetFor("url" in named ? named : await named.makePlan(), choice);
}

export async function targetFor(
  plan: Plan | ServerAddress,
  { options, host }: ServerChoice & { host: Host },
): Promise<Target> {
  if ("url" in plan) return httpTarget(plan);
  const { server, address, builds, project, options: planned } = plan;
  const log = new Log(host.stderr, options.logLevel);
  const echo = options.quiet ? undefined : log.echo;
  for (const { level, text } of options.quiet ? [] : (project.notes ?? [])) log.say(level, text);
  if (builds.length > 0 && (planned.rebuild || !new LastBuild(builds).isCurrent())) {
    const { Builder } = await import("../build/builder.ts");
    const builder = new Builder({ ...stdioFor(echo), terminal: terminalOf(host, options.quiet) }, log.say.bind(log));
    await builder.run(builds, { resident: false, hooks: planned.hooks, isWhole: true }, host.signal);
    await builder.close();
  }
  if (address && isExternal(plan)) return httpTarget(address);
  log.say("debug", `Starting ${server.program} in ${server.cwd}`);
  const stdio = stdioFor(echo);
  if (address) return { ...(await httpTarget(address, { server, stdio })), prefixName: planned.name };
  return {
    open: async () => connectionTo(await startServer(server, stdio), stdio),
    ring: stdio.ring,
    onNoise(text) {
      stdio.ring.add("stdout", text);
      echo?.(`[stdout, not JSON-RPC: clients may drop the server for it] ${text}\n`);
    },
    prefixName: planned.name,
  };
}
