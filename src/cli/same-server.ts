import { resolve } from "node:path";
import { Failure } from "../base/failure.ts";
import { flagName } from "../config/option.ts";
import type { Session } from "../sessions/session.ts";
import type { SessionInvocation } from "./inspect-session.ts";
import { namedServer } from "./inspect-target.ts";

const SET_AT_THE_START = ["watch", "ignore", "poll", "hooks", "build", "envFile", "warm", "warmSkip"] as const;

async function commandAskedFor(invocation: SessionInvocation): Promise<string[] | undefined> {
  const { options, serverCommand, host } = invocation;
  if (serverCommand.length > 0) return serverCommand;
  if (!options.config && !options.url) return undefined;
  const named = await namedServer({ ...invocation, host: { cwd: host.cwd, env: process.env } });
  return "url" in named ? [named.url] : (await named.makePlan()).project.run;
}

/** To ignore a different command, or different flags for it, would answer from another server than the one asked for. */
export async function requireSameServer(invocation: SessionInvocation, session: Session): Promise<void> {
  const { project, options: running } = session.plan;
  const asked = await commandAskedFor(invocation);
  const comparable = (key: string) => (value: unknown) =>
    key === "envFile" ? resolve(session.dir, String(value)) : value;
  const flag = SET_AT_THE_START.find((key) => {
    const had: unknown[] = [running[key]].flat().map(comparable(key));
    return [invocation.given[key] ?? []]
      .flat()
      .map(comparable(key))
      .some((value) => !had.includes(value));
  });
  const otherCommand = asked && JSON.stringify(asked) !== JSON.stringify(project.run);
  if (!otherCommand && !flag) return;
  const difference = flag && !otherCommand ? `--${flagName(flag)}` : `command (${project.run.join(" ")})`;
  const end = session.inBackground
    ? `run \`reloaderoo session stop ${session.name}\` first`
    : "disconnect its client first";
  throw new Failure(`Session '${session.name}' is running with a different ${difference}.`, {
    remedy: `Give only --session ${session.name} to use it as it is, choose another name, or ${end}.`,
  });
}
