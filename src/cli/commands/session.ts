import { resolve } from "node:path";
import { Writable } from "node:stream";
import { Failure } from "../../base/failure.ts";
import { SESSION_NAME } from "../../base/names.ts";
import { plural } from "../../base/text.ts";
import { formatDuration, TIMED_OUT, unlessAborted, within } from "../../base/time.ts";
import { commandLine, requireDirectory } from "../../child/command.ts";
import { queryLog } from "../../child/log-query.ts";
import { MAX_LOG_LINES } from "../../child/log-ring.ts";
import { replyOptions, serverOptions } from "../../config/inspect-options.ts";
import { defaultsOf, integer, type Option, type Options, text, toggle } from "../../config/option.ts";
import { repliesFrom } from "../../inspect/replies.ts";
import { McpClient } from "../../mcp/client.ts";
import { sessionAddresses } from "../../sessions/address.ts";
import { foldersToTry, visitFirst } from "../../sessions/lookup.ts";
import { type Session, sessionTarget } from "../../sessions/session.ts";
import { visit } from "../../sessions/visit.ts";
import { type Command, command, type Invocation } from "../command.ts";

const LIST_PATIENCE_MS = 5000;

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
        const code = SESSION_NAME.test(name) ? await visitFirst(folders, name, argv, host) : undefined;
        if (code !== undefined) return code;
        throw new Failure(`No session '${name}' is running in ${folders[0]}. See \`reloaderoo session list\`.`);
      },
    });

/** A server that nobody has greeted yet cannot become ready, so this greets it too. */
async function restart(session: Session, force: boolean, signal: AbortSignal): Promise<string> {
  const restarted = session.proxy.restartForGuest(force);
  const client = new McpClient(sessionTarget(session).open, {
    era: "auto",
    replies: repliesFrom(defaultsOf(replyOptions), ".", true),
  });
  client
    .connect()
    .then(() => client.request("tools/list", undefined, signal))
    .catch(() => {});
  return restarted.finally(() => client.close());
}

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
    const asked = addresses.map((address) => within(visit(address, ["session", "list"], asking), LIST_PATIENCE_MS));
    const silent = (await Promise.allSettled(asked)).filter(
      (each) => each.status === "fulfilled" && each.value === TIMED_OUT,
    );
    if (silent.length > 0) host.stderr.write(`${plural(silent.length, "session")} did not answer.\n`);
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
      async (session, { options, host }) =>
        `${await unlessAborted(restart(session, options.force, host.signal), host.signal)}\n`,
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
