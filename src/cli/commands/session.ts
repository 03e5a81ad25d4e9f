import { resolve } from "node:path";
import { Failure } from "../../base/failure.ts";
import { SESSION_NAME } from "../../base/names.ts";
import { plural } from "../../base/text.ts";
import { formatDuration } from "../../base/time.ts";
import { queryLog } from "../../child/log-query.ts";
import { MAX_LOG_LINES } from "../../child/log-ring.ts";
import { serverOptions } from "../../config/inspect-options.ts";
import { flagName, integer, type Option, type Options, text, toggle } from "../../config/option.ts";
import { limitOf } from "../../sessions/client.ts";
import { restartSession } from "../../sessions/connection.ts";
import { foldersToTry, lastKnownCwd, runInFirstSession } from "../../sessions/lookup.ts";
import type { Session } from "../../sessions/session.ts";
import { listSessions, type Status } from "../../sessions/status.ts";
import { type Command, command, type Invocation } from "../command.ts";

const LIST_TIMEOUT_MS = 5000;

const workingDir: Option<string | undefined> = { ...serverOptions.workingDir, description: "The project's folder" };
const foldersOf = ({ options, host }: Invocation<{ workingDir: typeof workingDir }>) =>
  foldersToTry(resolve(lastKnownCwd(host), options.workingDir ?? "."));
const timeout = {
  ...serverOptions.timeout,
  description: "The time limit. Unless it is given, it counts only while the session's process is silent",
};

/** The subcommand's own flags. Those for reaching the session are not sent, since another version may not know them. */
const flagsToSend = (table: Options, given: Record<string, unknown>): string[] =>
  Object.entries(table).flatMap(([key, { hint }]) =>
    given[key] ? `--${flagName(key)}${hint ? `=${given[key]}` : ""}` : [],
  );

/** A command that is forwarded to the named session, which runs `act` and prints its result. */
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
      options: { ...options, workingDir, timeout },
      positionals: [{ name: "name", description: "The session's name" }],
      examples: [`reloaderoo session ${word} api`],
      async run(invocation) {
        const { session, positionals, given, host } = invocation;
        if (session) {
          host.stdout.write(await act(session, invocation as Invocation<Table>));
          return 0;
        }
        const [name = ""] = positionals;
        const folders = foldersOf(invocation as never);
        const argv = ["session", word, name, ...flagsToSend(options, given)];
        const caller = Object.create(host, { cwd: { value: folders[0] } });
        const limit = limitOf(given.timeout as number | undefined);
        const code = SESSION_NAME.test(name) ? await runInFirstSession(folders, name, argv, caller, limit) : undefined;
        if (code !== undefined) return code;
        throw new Failure(`No session '${name}' is running in ${folders[0]}. See \`reloaderoo session list\`.`);
      },
    });

function table(sessions: Status[], withFolders: boolean): string {
  if (sessions.length === 0) return "No sessions\n";
  const rows = [
    ["NAME", "STATE", "OWNER", "PID", "UP", ...(withFolders ? ["FOLDER"] : []), "COMMAND"],
    ...sessions.map(({ name, state, owner, pid, uptimeMs, dir, command }) =>
      [name, state, owner, pid, formatDuration(uptimeMs), ...(withFolders ? [dir] : []), command].map(String),
    ),
  ];
  const width = (column: number) => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  const line = (row: string[]) => row.map((cell, column) => cell.padEnd(width(column))).join("  ");
  return rows.map((row) => `${line(row).trimEnd()}\n`).join("");
}

const list = command({
  meta: { description: "List this project's sessions" },
  options: {
    all: toggle({ description: "List those of every project" }),
    json: toggle({ description: "Print JSON" }),
    workingDir,
    timeout: {
      ...timeout,
      variable: undefined,
      default: LIST_TIMEOUT_MS,
      description: "How long to wait for each session",
    },
  },
  examples: ["reloaderoo session list --all"],
  async run(invocation) {
    const { session, options, host } = invocation;
    if (session) {
      host.stdout.write(JSON.stringify(session.status));
      return 0;
    }
    const folders = options.all ? undefined : foldersOf(invocation);
    const { sessions, silent } = await listSessions(folders, host.signal, limitOf(options.timeout));
    if (silent > 0) host.stderr.write(`${plural(silent, "session")} did not answer.\n`);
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
      async (session, { options, host }) => `${await restartSession(session, options.force, host.signal)}\n`,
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
      ({ app }, { options }) => queryLog(app.ring, options, Number.POSITIVE_INFINITY).text.replace(/.$/s, "$&\n"),
    ),
    stop: inSession(
      "stop",
      "End a background session and its server",
      {},
      async (session) => `${await session.stop()}\n`,
    ),
    serve: async () =>
      command({
        meta: { description: "Run a background session", hidden: true },
        examples: [],
        run: async ({ host, runCommand }) =>
          (await import("../../app/background-session.ts")).runBackgroundSession(host, runCommand),
      }),
  },
});
