import { resolve } from "node:path";
import { Writable } from "node:stream";
import { Failure } from "../../base/failure.ts";
import { SESSION_NAME } from "../../base/names.ts";
import { formatDuration, unlessAborted } from "../../base/time.ts";
import { commandLine, requireDirectory } from "../../child/command.ts";
import { queryLog } from "../../child/log-query.ts";
import { MAX_LOG_LINES } from "../../child/log-ring.ts";
import { serverOptions } from "../../config/inspect-options.ts";
import { integer, type Option, type Options, text, toggle } from "../../config/option.ts";
import { sessionAddress, sessionAddresses } from "../../sessions/address.ts";
import { foldersToTry } from "../../sessions/lookup.ts";
import type { Session } from "../../sessions/session.ts";
import { visit } from "../../sessions/visit.ts";
import { type Command, command, type Invocation } from "../command.ts";

const workingDir: Option<string | undefined> = { ...serverOptions.workingDir, description: "The project's folder" };
const foldersOf = ({ options, host }: Invocation<{ workingDir: typeof workingDir }>) =>
  foldersToTry(requireDirectory(resolve(host.cwd, options.workingDir ?? ".")));

/** A command that is sent to the named session, and there does `act` and prints what it gives. */
const inSession =
  <Table extends Options>(
    word: string,
    description: string,
    options: Table,
    act: (session: Session, invocation: Invocation<Table>) => Promise<string> | string,
  ) =>
  async (): Promise<Command> =>
    command({
      meta: { description },
      options: { ...options, workingDir },
      positionals: [{ name: "name", description: "The session's name" }],
      examples: [`reloaderoo session ${word} api`],
      async run(invocation) {
        const { session, positionals, argv, host } = invocation;
        if (session) {
          host.stdout.write(await act(session, invocation as Invocation<Table>));
          return 0;
        }
        const [name = ""] = positionals;
        const folders = foldersOf(invocation as never);
        for (const folder of SESSION_NAME.test(name) ? folders : []) {
          const code = await visit(sessionAddress(folder, name), argv, host);
          if (code !== undefined) return code;
        }
        throw new Failure(`No session '${name}' is running in ${folders[0]}. See \`reloaderoo session list\`.`);
      },
    });

const statusOf = ({ name, dir, inBackground, startedAt, proxy, plan }: Session) => ({
  name,
  state: proxy.supervisor.phase,
  owner: inBackground ? "background" : "client",
  pid: process.pid,
  uptimeMs: Date.now() - startedAt,
  dir,
  command: commandLine(plan.server),
});

function table(sessions: ReturnType<typeof statusOf>[], withFolders: boolean): string {
  if (sessions.length === 0) return "No sessions\n";
  const rows = [
    ["NAME", "STATE", "OWNER", "PID", "UP", ...(withFolders ? ["FOLDER"] : []), "COMMAND"],
    ...sessions.map(({ name, state, owner, pid, uptimeMs, dir, command }) =>
      [name, state, owner, pid, formatDuration(uptimeMs), ...(withFolders ? [dir] : []), command].map(String),
    ),
  ];
  const width = (column: number) => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  return rows
    .map(
      (row) =>
        `${row
          .map((cell, column) => cell.padEnd(width(column)))
          .join("  ")
          .trimEnd()}\n`,
    )
    .join("");
}

const list = command({
  meta: { description: "List this project's sessions" },
  options: {
    all: toggle({ description: "List those of every project" }),
    json: toggle({ description: "Print JSON" }),
    workingDir,
  },
  examples: ["reloaderoo session list --all"],
  async run(invocation) {
    const { session, options, host } = invocation;
    if (session) {
      host.stdout.write(JSON.stringify(statusOf(session)));
      return 0;
    }
    const sessions: ReturnType<typeof statusOf>[] = [];
    const stdout = new Writable({ write: (chunk, _, done) => done(void sessions.push(JSON.parse(chunk))) });
    const addresses = options.all ? sessionAddresses(undefined) : foldersOf(invocation).flatMap(sessionAddresses);
    const asking = Object.create(host, { stdout: { value: stdout } });
    await Promise.allSettled(addresses.map((address) => visit(address, ["session", "list"], asking)));
    sessions.sort((a, b) => a.dir.localeCompare(b.dir) || a.name.localeCompare(b.name));
    host.stdout.write(options.json ? `${JSON.stringify(sessions, null, 2)}\n` : table(sessions, options.all));
    return 0;
  },
});

export const session = command({
  meta: { description: "Manage the servers that --session keeps running" },
  examples: ["reloaderoo session list", "reloaderoo session logs api --lines 20"],
  subCommands: {
    list: async () => list,
    restart: inSession(
      "restart",
      "Rebuild and restart a session's server, and show what changed",
      { force: toggle({ description: "Do not wait for open calls" }) },
      async ({ proxy }, { options, host }) =>
        `${await unlessAborted(proxy.restartForGuest(options.force), host.signal)}\n`,
    ),
    logs: inSession(
      "logs",
      "Show a session's log: the server's stderr, its builds and its reloads",
      {
        lines: integer({
          hint: "n",
          min: 1,
          max: MAX_LOG_LINES,
          default: MAX_LOG_LINES,
          description: "Only the last lines",
        }),
        grep: text({ hint: "pattern", description: "Only lines that match this regular expression" }),
      },
      ({ ring }, { options }) => queryLog(ring, options, Number.POSITIVE_INFINITY).text.replace(/.$/s, "$&\n"),
    ),
    stop: inSession("stop", "End a background session and its server", {}, async ({ name, stop }) => {
      await stop();
      return `Stopped session '${name}'\n`;
    }),
    serve: async () => (await import("./session-serve.ts")).serve,
  },
});
