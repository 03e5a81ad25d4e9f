/** `reloaderoo ui`. It holds the port, and outlives the sessions that it joins or starts. */
import { resolve } from "node:path";
import { openBrowser } from "../base/browser.ts";
import { cachePath } from "../base/cache-folder.ts";
import { Failure } from "../base/failure.ts";
import type { Host } from "../base/host.ts";
import { writingTo } from "../base/streams.ts";
import { LONGEST_TIMER_MS, whenAborted } from "../base/time.ts";
import { requireDirectory } from "../child/command.ts";
import type { pageOptions } from "../config/inspect-options.ts";
import { DEV_SESSION } from "../config/proxy-options.ts";
import { parseExact } from "../jsonrpc/exact.ts";
import { limitOf } from "../sessions/client.ts";
import { foldersToTry, runInFirstSession } from "../sessions/lookup.ts";
import { type CommandRunner, Session } from "../sessions/session.ts";
import { keepAddress, lastAddress } from "../ui/address.ts";
import type { Listing } from "../ui/catalog-report.ts";
import type { Event } from "../ui/messages.ts";
import { eventLine, type Operate, PageServer } from "../ui/server.ts";
import { sessionServer } from "./session-target.ts";
import type { ServerChoice } from "./target.ts";

export type PageChoice = ServerChoice<typeof pageOptions> & { host: Host; argv: string[]; runCommand: CommandRunner };

/** For a server that the command line names, which need not be the folder's own. */
const NAMED_SERVER_SESSION = "ui";

class PageApp {
  readonly name: string;
  readonly dir: string;
  /** Until the session that we have started has ended. */
  running: Promise<void> | undefined;
  private readonly namesServer: boolean;

  constructor(private readonly choice: PageChoice) {
    const { options, serverCommand, host } = choice;
    this.namesServer = Boolean(serverCommand.length > 0 || options.config || options.url);
    this.name = options.session ?? (this.namesServer ? NAMED_SERVER_SESSION : DEV_SESSION);
    this.dir = requireDirectory(resolve(host.cwd, options.workingDir ?? "."));
  }

  /** Sends our command line to the session, with a request for its input. Says whether a session was there. */
  async ask(request: string, write: (chunk: Buffer) => void, signal: AbortSignal): Promise<boolean> {
    const { host, argv } = this.choice;
    let said = "";
    const stderr = writingTo((chunk) => {
      said += chunk;
    });
    const { cwd, env } = host;
    const caller = { cwd, env, signal, stdout: writingTo(write), stderr, readInput: async () => request };
    const folders = this.namesServer ? [this.dir] : foldersToTry(this.dir);
    const code = await runInFirstSession(folders, this.name, argv, caller, limitOf(undefined));
    if (code) throw new Failure(said.replace(/^Error: /m, "").trim());
    return code !== undefined;
  }

  /** Starts it as a background session would be, so that an editor's `dev` can take it over. */
  async start(): Promise<void> {
    const { choice, name, dir } = this;
    const { host, runCommand } = choice;
    const [{ ProxyApp }, { requireProgram }] = await Promise.all([import("./proxy-app.ts"), import("./plan.ts")]);
    const { makePlan } = await sessionServer(choice, { watchesAll: choice.options.watch.length === 0 });
    const restartHint = `press Restart on the page, or run \`reloaderoo session restart ${name}\``;
    const app = new ProxyApp({ firstPlan: requireProgram(await makePlan()), makePlan, host, restartHint });
    const session = new Session({ name, dir, idleMs: LONGEST_TIMER_MS, runCommand }, app);
    if (!(await session.open())) return;
    this.running = app.run(Promise.race([session.ended, whenAborted(host.signal)]), session);
    // A server becomes ready with its first client, and the browser may take a while.
    this.ask("catalog", () => {}, host.signal).catch(() => {});
  }

  readonly operate: Operate = async (name, input, write, signal) => {
    if (name === "start") return write(eventLine({ done: await this.start().then(() => null) }));
    const chunks: Buffer[] = [];
    const isThere = await this.ask(
      `${name}\n${input}`,
      name === "catalog" ? (chunk) => chunks.push(chunk) : write,
      signal,
    );
    if (!isThere)
      return write(eventLine({ error: `No session '${this.name}' is running in ${this.dir}.`, isAway: true }));
    if (name !== "catalog") return;
    const event = parseExact(Buffer.concat(chunks).toString()) as Event<Listing>;
    const { reportOn } = await import("../ui/catalog-report.ts");
    write(eventLine(event.done ? { done: await reportOn(event.done) } : event));
  };
}

export async function servePage(choice: PageChoice): Promise<void> {
  const { options, host } = choice;
  const app = new PageApp(choice);
  const server = new PageServer(app.operate);
  const addressFile = cachePath("pages", [app.dir, app.name], host.env);
  await server.open(options.port, lastAddress(addressFile));
  keepAddress(addressFile, server.address);
  try {
    const hasJoined = await app.ask("", () => {}, host.signal);
    if (!hasJoined) await app.start();
    host.survivesErrors?.();
    host.stderr.write(`${hasJoined ? "Joined" : "Started"} session '${app.name}'. Ctrl-C ends the page.\n`);
    host.stdout.write(`${server.url}\n`);
    if (options.open) openBrowser(server.urlForOneUse(), host.env);
    await whenAborted(host.signal);
  } finally {
    server.close();
  }
  await app.running;
}
