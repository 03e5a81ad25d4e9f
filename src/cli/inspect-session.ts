import { spawn } from "node:child_process";
import { resolve } from "node:path";
import { Failure, messageOf } from "../base/failure.ts";
import { selfCommand } from "../base/self.ts";
import { TIMED_OUT, within } from "../base/time.ts";
import { requireDirectory } from "../child/command.ts";
import type { serverOptions, sessionOptions } from "../config/inspect-options.ts";
import { foldersToTry, visitFirst } from "../sessions/lookup.ts";
import { limitOf, NoAnswer } from "../sessions/visit.ts";
import type { Invocation } from "./command.ts";
import { namedServer } from "./inspect-target.ts";

export type SessionInvocation = Invocation<typeof serverOptions & typeof sessionOptions>;

/** What a new session's process is told on its stdin. */
export type SessionRequest = Pick<SessionInvocation, "options" | "given" | "serverCommand"> & { cwd: string };

/** Once it listens, or has found the name taken, it prints an empty JSON string. Any other string is an error. */
async function startInBackground({ options, given, serverCommand, host }: SessionInvocation): Promise<void> {
  const [program, ...args] = selfCommand() as [string];
  const child = spawn(program, [...args, "session", "serve"], {
    detached: true,
    windowsHide: true,
    stdio: ["pipe", "pipe", "ignore"],
  });
  const failed = new Promise<string>((fail) => child.on("error", (error) => fail(messageOf(error))));
  const request: SessionRequest = { options, given, serverCommand, cwd: host.cwd };
  child.stdin.on("error", () => {}).end(JSON.stringify(request));
  const firstLine = new Promise<string>((done) =>
    child.stdout
      .once("data", (chunk) => done(String(chunk)))
      .once("end", () => done('"The session\'s process ended at once."')),
  );
  const problem = await within(Promise.race([failed, firstLine.then(JSON.parse)]), options.timeout, host.signal);
  child.unref();
  if (problem === TIMED_OUT) throw new NoAnswer(limitOf(given.timeout), true);
  if (problem) throw new Failure(problem);
}

/** Runs the command in the named session, which is started first if need be. */
export async function runInSession(invocation: SessionInvocation, name: string): Promise<number> {
  const { options, given, serverCommand, argv, host } = invocation;
  const limit = limitOf(given.timeout);
  const dir = requireDirectory(resolve(host.cwd, options.workingDir ?? "."));
  const namesServer = serverCommand.length > 0 || options.config;
  const found = await visitFirst(namesServer ? [dir] : foldersToTry(dir), name, argv, host, limit);
  if (found !== undefined) return found;
  const named = await namedServer(invocation).catch((error) => {
    if (namesServer || options.url) throw error;
    throw new Failure(`No session '${name}' is running in ${dir}.`, {
      remedy: "To start it, add the server's command after --.",
    });
  });
  if ("url" in named) throw new Failure("--session keeps a server's process running, so it does not go with a URL");
  await startInBackground(invocation);
  const code = await visitFirst([dir], name, argv, host, limit);
  if (code === undefined) throw new Failure(`Session '${name}' ended as soon as it had started.`);
  return code;
}
