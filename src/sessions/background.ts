/** Starts a background session. Its process prints one JSON string: empty once it listens, or else an error. */
import { spawn } from "node:child_process";
import { Failure, messageOf } from "../base/failure.ts";
import type { Host } from "../base/host.ts";
import { selfCommand } from "../base/self.ts";
import { TIMED_OUT, within } from "../base/time.ts";
import { type Limit, SessionTimeout } from "./client.ts";

/** `request` tells the new process what to run. */
export async function startInBackground(request: object, limit: Limit, signal: AbortSignal): Promise<void> {
  const [program, ...args] = selfCommand() as [string];
  const child = spawn(program, [...args, "session", "serve"], {
    detached: true,
    windowsHide: true,
    stdio: ["pipe", "pipe", "ignore"],
  });
  const failed = new Promise<string>((fail) => child.on("error", (error) => fail(messageOf(error))));
  child.stdin.on("error", () => {}).end(JSON.stringify(request));
  const firstLine = new Promise<string>((done) =>
    child.stdout
      .once("data", (chunk) => done(String(chunk)))
      .once("end", () => done('"The session\'s process ended at once."')),
  );
  const problem = await within(Promise.race([failed, firstLine.then(JSON.parse)]), limit.ms, signal);
  child.unref();
  if (problem === TIMED_OUT) throw new SessionTimeout(limit, true);
  if (problem) throw new Failure(problem);
}

/** `open` returns a function that runs the session to its end, or undefined if another process has the name. */
export async function serveInBackground<Request>(
  host: Host,
  open: (request: Request) => Promise<(() => Promise<void>) | undefined>,
): Promise<number> {
  const tell = (problem: string) => host.stdout.write(JSON.stringify(problem));
  try {
    const run = await open(JSON.parse(await host.readInput("-")));
    tell("");
    await run?.();
    return 0;
  } catch (error) {
    tell(Failure.from(error).report);
    return 1;
  }
}
