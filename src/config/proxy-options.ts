import * as v from "valibot";
import { LOG_LEVELS } from "../base/log.ts";
import { SESSION_NAME } from "../base/names.ts";
import { MIB } from "../base/text.ts";
import { DEFAULT_MAX_MESSAGE_BYTES } from "../jsonrpc/wire.ts";
import { ERA_CHOICES } from "../mcp/era.ts";
import { choice, integer, list, milliseconds, text, toggle, type Values } from "./option.ts";

export const CHILD_COMMAND_VARIABLE = "MCPDEV_PROXY_CHILD_CMD";
export const CHILD_ARGS_VARIABLE = "MCPDEV_PROXY_CHILD_ARGS";
export const LISTEN_TOKEN_VARIABLE = "RELOADEROO_LISTEN_TOKEN";

const PORT_RULE = "must be a port, or host:port";

export const proxyOptions = {
  watch: list({ hint: "path|glob", description: "Reload when one of these files changes" }),
  ignore: list({ hint: "glob", description: "Never reload for these files" }),
  poll: toggle({ description: "Watch by polling, for containers and network drives" }),
  hooks: toggle({
    default: true,
    description: "While watching, have a Node or Python server tell which files it reads and writes",
  }),
  build: text({ hint: "command line", description: "Run this in a shell before the first start and on every reload" }),
  buildTimeout: milliseconds({
    min: 100,
    max: 86_400_000,
    default: 300_000,
    description: "How long a build may take",
  }),
  rebuild: toggle({ description: "Build at the start even if nothing has changed since the last build" }),
  warm: toggle({ default: true, description: "While watching, keep a spare process with the dependencies loaded" }),
  warmSkip: list({ hint: "package", description: "Never load this package in the spare" }),
  envFile: list({
    short: "e",
    hint: "path",
    description: "Give the server this file's variables, read at each reload",
  }),
  name: text({
    short: "n",
    hint: "prefix",
    description: "Show every tool as <prefix>_<tool>",
    schema: v.pipe(v.string("must be a string"), v.regex(/^[\w-]+$/, "must be letters, digits, _ or -")),
  }),
  session: text({
    hint: "name",
    description: "Let terminals reach this server with inspect --session",
    schema: v.pipe(v.string(), v.regex(SESSION_NAME, "must be at most 40 letters, digits, _, . or -")),
  }),
  url: text({
    hint: "url",
    description:
      "The server speaks HTTP here. {port} is a free port, also in the command. With no command, it is not started",
  }),
  header: list({ hint: "Name: value", description: "Send this header with --url" }),
  listen: text({
    hint: "[host:]port",
    description: "Serve clients over HTTP at /mcp, and not on stdio",
    schema: v.union(
      [
        v.pipe(v.string(), v.regex(/^((\[[\dA-Fa-f:.]+\]|[\w.-]+):)?\d{1,5}$/, PORT_RULE)),
        v.pipe(v.number(), v.integer(PORT_RULE), v.minValue(1, PORT_RULE)),
      ],
      PORT_RULE,
    ),
  }),
  listenToken: text({
    hint: "token",
    variable: LISTEN_TOKEN_VARIABLE,
    description: "With --listen: the bearer token that clients must send. Needed beyond loopback",
  }),
  allowOrigin: list({ hint: "origin", description: "With --listen: also serve pages from this origin" }),
  allowHost: list({ hint: "host", description: "With --listen: also answer to this host name, as for a tunnel" }),
  listenIdleTimeout: milliseconds({
    min: 100,
    max: 2 ** 31 - 1,
    default: 86_400_000,
    description: "With --listen: how long a client's session lasts with no request or stream open",
  }),
  workingDir: text({ short: "w", hint: "dir", variable: "MCPDEV_PROXY_CWD", description: "The server's directory" }),
  devTools: choice({
    choices: ["all", "restart", "none"],
    default: "all",
    description: "Which of reloaderoo's own tools the client gets",
  }),
  era: choice({
    choices: ERA_CHOICES,
    default: "auto",
    description: "The server's protocol era, for when it cannot be asked",
  }),
  autoRestart: toggle({
    default: true,
    variable: "MCPDEV_PROXY_AUTO_RESTART",
    description: "Restart the server after a crash",
  }),
  maxRestarts: integer({
    short: "m",
    hint: "n",
    min: 0,
    max: 10,
    default: 3,
    variable: "MCPDEV_PROXY_RESTART_LIMIT",
    description: "Most automatic restarts in a row",
  }),
  restartDelay: milliseconds({
    short: "d",
    shortAlone: "--debug",
    min: 0,
    max: 60_000,
    default: 1000,
    variable: "MCPDEV_PROXY_RESTART_DELAY",
    description: "Pause before each automatic restart",
  }),
  restartTimeout: milliseconds({
    short: "t",
    min: 1000,
    max: 300_000,
    default: 30_000,
    variable: "MCPDEV_PROXY_TIMEOUT",
    description: "How long a restarted server may take to answer",
  }),
  handshakeTimeout: milliseconds({
    min: 100,
    max: 3_600_000,
    default: 8000,
    description: "How long the client's handshake waits for the first start, before reloaderoo answers it",
  }),
  drainTimeout: milliseconds({
    min: 0,
    max: 300_000,
    default: 5000,
    description: "How long a reload waits for open calls",
  }),
  maxMessageSize: integer({
    hint: "MiB",
    min: 1,
    max: 2047,
    default: DEFAULT_MAX_MESSAGE_BYTES / MIB,
    description: "The largest message to pass on",
  }),
  logLevel: choice({
    short: "l",
    choices: LOG_LEVELS,
    default: "info",
    variable: "MCPDEV_PROXY_LOG_LEVEL",
    description: "The threshold for reloaderoo's own log",
    explain: (typed) => `Invalid log level '${typed}'`,
  }),
  logFile: text({
    short: "f",
    hint: "path",
    variable: "MCPDEV_PROXY_LOG_FILE",
    description: "Also append the log to this file",
  }),
  debug: toggle({
    variable: "MCPDEV_PROXY_DEBUG_MODE",
    description: "Log at level debug and trace every message. Also -d, when no number follows",
  }),
  quiet: toggle({ short: "q", description: "Hide the banner and the dry-run report" }),
  dryRun: toggle({ description: "Check the settings and start nothing" }),
};

/** The session that `dev` opens unless it is told otherwise. */
export const DEV_SESSION = "dev";

export const devOptions = {
  ...proxyOptions,
  session: { ...proxyOptions.session, default: DEV_SESSION as string | undefined, without: "Open no session" },
};

export type ProxyValues = Values<typeof proxyOptions>;
