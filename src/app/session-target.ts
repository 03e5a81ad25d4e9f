import { resolve } from "node:path";
import { Failure } from "../base/failure.ts";
import type { Host } from "../base/host.ts";
import { requireDirectory } from "../child/command.ts";
import type { serverOptions, sessionOptions } from "../config/inspect-options.ts";
import { flagName } from "../config/option.ts";
import type { Project } from "../config/plan.ts";
import { startInBackground } from "../sessions/background.ts";
import { limitOf } from "../sessions/client.ts";
import { foldersToTry, runInFirstSession } from "../sessions/lookup.ts";
import type { Session } from "../sessions/session.ts";
import { planFor } from "./plan.ts";
import { namedServer, type ServerChoice } from "./target.ts";

export type SessionChoice = ServerChoice<typeof serverOptions & typeof sessionOptions>;
type ServerOfSession = ServerChoice<typeof serverOptions & Omit<typeof sessionOptions, "idleTimeout">>;

const SET_AT_THE_START = [
  "url",
  "header",
  "watch",
  "ignore",
  "poll",
  "hooks",
  "build",
  "envFile",
  "warm",
  "warmSkip",
] as const;

async function commandAskedFor(choice: ServerChoice): Promise<string[] | undefined> {
  const { options, serverCommand, host } = choice;
  if (serverCommand.length > 0) return serverCommand;
  if (!options.config) return undefined;
  const named = await namedServer({ ...choice, host: { cwd: host.cwd, env: process.env } });
  return "url" in named ? [named.url] : (await named.makePlan()).project.run;
}

/** To ignore a different command, or different flags for it, would answer from another server than the one asked for. */
export async function requireSameServer(choice: ServerOfSession, session: Session): Promise<void> {
  const { project, address, options: running } = session.app.plan;
  const runs = project.run.length > 0 ? project.run : [address?.url];
  const asked = await commandAskedFor(choice);
  const comparable = (key: string) => (value: unknown) =>
    key === "envFile" ? resolve(session.options.dir, String(value)) : value;
  const flag = SET_AT_THE_START.find((key) => {
    const had: unknown[] = [running[key]].flat().map(comparable(key));
    return [choice.given[key] ?? []]
      .flat()
      .map(comparable(key))
      .some((value) => !had.includes(value));
  });
  const otherCommand = asked && JSON.stringify(asked) !== JSON.stringify(runs);
  if (!otherCommand && !flag) return;
  const difference = flag && !otherCommand ? `--${flagName(flag)}` : `command (${session.status.command})`;
  const { name, owner } = session.status;
  const end = owner === "background" ? `run \`reloaderoo session stop ${name}\` first` : "disconnect its client first";
  throw new Failure(`Session '${name}' is running with a different ${difference}.`, {
    remedy: `Give only --session ${name} to use it as it is, choose another name, or ${end}.`,
  });
}

export async function sessionServer(choice: ServerChoice, defaults?: Pick<Project, "watchesAll">) {
  const named = await namedServer(choice, defaults);
  if (!("url" in named)) return named;
  // The plan takes the headers as flags too, so that it knows their secrets.
  const header = [...(named.defaultHeaders ?? []).map((pair) => pair.join(": ")), ...named.headers];
  const { given, host } = choice;
  const project = { dir: resolve(host.cwd, choice.options.workingDir ?? "."), run: [] };
  const makePlan = async () => ({
    ...(await planFor(project, { ...given, url: named.url, header }, host.env)),
    address: named,
  });
  return { makePlan };
}

/** Runs a command line in the named session, which is started first if need be. */
export async function runInNamedSession(
  choice: SessionChoice & { host: Host },
  name: string,
  argv: string[],
): Promise<number> {
  const { options, given, serverCommand, host } = choice;
  const limit = limitOf(given.timeout);
  const dir = requireDirectory(resolve(host.cwd, options.workingDir ?? "."));
  const namesServer = serverCommand.length > 0 || options.config || options.url;
  const found = await runInFirstSession(namesServer ? [dir] : foldersToTry(dir), name, argv, host, limit);
  if (found !== undefined) return found;
  await sessionServer(choice).catch((error) => {
    if (namesServer) throw error;
    throw new Failure(`No session '${name}' is running in ${dir}.`, {
      remedy: "To start it, add the server's command after --.",
    });
  });
  await startInBackground({ options, given, serverCommand, cwd: host.cwd }, limit, host.signal);
  // The start was the build that --rebuild asks for.
  const end = argv.length - serverCommand.length;
  const words = argv.filter((word, index) => word !== "--rebuild" || index >= end);
  const code = await runInFirstSession([dir], name, words, host, limit);
  if (code === undefined) throw new Failure(`Session '${name}' ended as soon as it had started.`);
  return code;
}
