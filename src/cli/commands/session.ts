import { plural } from "../../base/text.ts";
import { formatDuration } from "../../base/time.ts";
import { queryLog } from "../../child/log-query.ts";
import { MAX_LOG_LINES } from "../../child/log-ring.ts";
import { integer, text, toggle } from "../../config/option.ts";
import { limitOf } from "../../sessions/client.ts";
import { restartSession } from "../../sessions/connection.ts";
import { listSessions, type Status } from "../../sessions/status.ts";
import { command } from "../command.ts";
import { foldersOf, inSession, timeout, workingDir } from "../in-session.ts";

const LIST_TIMEOUT_MS = 5000;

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
    calls: async () => (await import("./session-calls.ts")).calls,
    replay: async () => (await import("./session-calls.ts")).replay,
    restart: async () =>
      inSession({
        word: "restart",
        description: "Rebuild and restart a session's server, and show what changed",
        options: { force: toggle({ description: "Do not wait for open calls" }) },
        act: async (session, { options, host }) => `${await restartSession(session, options.force, host.signal)}\n`,
      }),
    logs: async () =>
      inSession({
        word: "logs",
        description: "Show a session's log: the server's stderr, its builds, its reloads and its calls",
        options: {
          lines: integer({
            hint: "n",
            min: 1,
            max: MAX_LOG_LINES,
            default: MAX_LOG_LINES,
            description: "Only the last lines",
          }),
          grep: text({ hint: "pattern", description: "Only lines that match this regular expression" }),
        },
        act: ({ app }, { options }) =>
          queryLog(app.ring, options, Number.POSITIVE_INFINITY).text.replace(/.$/s, "$&\n"),
      }),
    stop: async () =>
      inSession({
        word: "stop",
        description: "End a background session and its server",
        options: {},
        act: async (session) => `${await session.stop()}\n`,
      }),
    serve: async () =>
      command({
        meta: { description: "Run a background session", hidden: true },
        examples: [],
        run: async ({ host, runCommand }) =>
          (await import("../../app/background-session.ts")).runBackgroundSession(host, runCommand),
      }),
  },
});
