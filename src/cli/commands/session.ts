import { resolve } from "node:path";
import { Failure } from "../../base/failure.ts";
import { SESSION_NAME } from "../../base/names.ts";
import { plural } from "../../base/text.ts";
import { formatDuration, unlessAborted } from "../../base/time.ts";
import { queryLog } from "../../child/log-query.ts";
import { MAX_LOG_LINES } from "../../child/log-ring.ts";
import { replyOptions, serverOptions } from "../../config/inspect-options.ts";
import { defaultsOf, flagName, integer, type Option, type Options, text, toggle } from "../../config/option.ts";
import { DEV_SESSION } from "../../config/proxy-options.ts";
import { repliesFrom } from "../../inspect/replies.ts";
import { McpClient } from "../../mcp/client.ts";
import { sessionAddresses } from "../../sessions/address.ts";
import { foldersToTry, lastKnownCwd, visitFirst } from "../../sessions/lookup.ts";
import { type Session, sessionTarget } from "../../sessions/session.ts";
import { type Status, statusAt, statusOf } from "../../sessions/status.ts";
import { limitOf, NoAnswer } from "../../sessions/visit.ts";
import { type Command, command, type Invocation } from "../command.ts";

const LIST_PATIENCE_MS = 5000;

const workingDir: Option<string | undefined> = { ...serverOptions.workingDir, description: "The project's folder" };
const foldersOf = ({ options, host }: Invocation<{ workingDir: typeof workingDir }>) =>
  foldersToTry(resolve(lastKnownCwd(host), options.workingDir ?? "."));
const timeout = {
  ...serverOptions.timeout,
  description: "The time limit. Unless it is given, it counts only while the session's process is silent",
};

/** The flags that are the session's to read. Ours stay here, since a session of another version may not know them. */
const flagsToSend = (table: Options, given: Record<string, unknown>): string[] =>
  Object.entries(table).flatMap(([key, { hint }]) =>
    given[key] ? `--${flagName(key)}${hint ? `=${given[key]}` : ""}` : [],
  );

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
        const code = SESSION_NAME.test(name) ? await visitFirst(folders, name, argv, caller, limit) : undefined;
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

async function stop({ name, inBackground, stop }: Session): Promise<string> {
  // Whoever used this name need not know that an editor had it, and has nothing to clean up.
  if (!inBackground && name === DEV_SESSION)
    return `Session '${name}' belongs to a client, and ends when that disconnects\n`;
  await stop();
  return `Stopped session '${name}'\n`;
}

function table(sessions: Status[], withFolders: boolean): string {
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
    timeout: {
      ...timeout,
      variable: undefined,
      default: LIST_PATIENCE_MS,
      description: "How long to wait for each session",
    },
  },
  examples: ["reloaderoo session list --all"],
  async run(invocation) {
    const { session, options, host } = invocation;
    if (session) {
      host.stdout.write(JSON.stringify(statusOf(session)));
      return 0;
    }
    const addresses = options.all ? sessionAddresses(undefined) : foldersOf(invocation).flatMap(sessionAddresses);
    const asked = await Promise.allSettled(
      addresses.map((address) => statusAt(address, host.signal, limitOf(options.timeout))),
    );
    const sessions = asked.flatMap((each) => (each.status === "fulfilled" && each.value) || []);
    const silent = asked.filter((each) => each.status === "rejected" && each.reason instanceof NoAnswer);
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
    stop: inSession("stop", "End a background session and its server", {}, stop),
    serve: async () => (await import("./session-serve.ts")).serve,
  },
});
