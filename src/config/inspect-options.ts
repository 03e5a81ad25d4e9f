import * as v from "valibot";
import { attempt } from "../base/attempt.ts";
import { isObject, type JsonObject } from "../base/record.ts";
import { parseExact } from "../jsonrpc/exact.ts";
import { ERA_CHOICES } from "../mcp/era.ts";
import { choice, integer, list, milliseconds, type Option, text, toggle } from "./option.ts";
import { proxyOptions } from "./proxy-options.ts";

const { workingDir, restartTimeout, logLevel, envFile, build, buildTimeout, watch, ignore, poll } = proxyOptions;

/** How to reach a server. The variables are the proxy's, so they do not apply here, except for the time limit. */
export const serverOptions = {
  workingDir: { ...workingDir, variable: undefined },
  envFile: { ...envFile, description: "Give the server this file's variables" },
  build: { ...build, description: "Run this in a shell before the server starts" },
  buildTimeout,
  rebuild: proxyOptions.rebuild,
  url: text({
    hint: "url",
    description: "Reach the server over HTTP. With a command, {port} here and there is a free port",
  }),
  header: proxyOptions.header,
  config: text({ hint: "file", description: "Take the server from a client's config file, such as .mcp.json" }),
  server: text({ hint: "name", description: "Which server of --config" }),
  era: choice({ choices: ERA_CHOICES, default: "auto", description: "The protocol era to speak" }),
  timeout: milliseconds({
    short: "t",
    min: 1,
    max: 2 ** 31 - 1,
    default: 30_000,
    variable: restartTimeout.variable,
    description: "The time limit, start-up included. Unless it is given, progress starts it anew",
  }),
  quiet: toggle({ short: "q", description: "Hide the server's stderr, progress and log messages" }),
  logLevel: {
    ...logLevel,
    variable: undefined,
    description: "The threshold for our log and the server's log messages",
  },
};

const jsonObjectOption = (description: string): Option<JsonObject | undefined> => ({
  description,
  hint: "json",
  default: undefined,
  schema: v.custom(isObject, "must be a JSON object"),
  fromText: (typed) => attempt(() => parseExact(typed)),
});

/** What we declare, send and answer as a client. */
export const replyOptions = {
  capabilities: jsonObjectOption("Declare these client capabilities too"),
  meta: jsonObjectOption("Send this as the _meta of each request"),
  root: list({ hint: "path|uri", description: "Offer this root to a server that asks for roots" }),
  samplingReply: text({
    hint: "text|json",
    description: "Answer sampling requests with this text, or this whole result",
  }),
  elicitationReply: text({
    hint: "json|decline|cancel",
    description: "Answer elicitation requests with this content, or this whole result",
  }),
};

export const sessionOptions = {
  session: { ...proxyOptions.session, description: "Keep the server running in the background under this name" },
  watch: { ...watch, description: "With --session: reload when one of these files changes" },
  ignore,
  poll,
  hooks: proxyOptions.hooks,
  warm: proxyOptions.warm,
  warmSkip: proxyOptions.warmSkip,
  idleTimeout: milliseconds({
    min: 100,
    max: 2 ** 31 - 1,
    default: 30 * 60_000,
    description: "How long a new session lives without a call",
  }),
};

const { idleTimeout: _idleTimeout, ...watchingOptions } = sessionOptions;

export const pageOptions = {
  open: toggle({ default: true, description: "Open the page in the browser" }),
  port: integer({
    hint: "port",
    min: 0,
    max: 65_535,
    default: 0,
    description: "The page's port. 0 is the last one, or any that is free",
  }),
  ...watchingOptions,
  session: {
    ...watchingOptions.session,
    description: "Join this session, or start it. By default dev, or ui for a server that is named here",
  },
  watch: { ...watch, description: "Reload when one of these files changes. By default the whole folder is watched" },
  ...serverOptions,
  timeout: {
    ...serverOptions.timeout,
    description: "The time limit of listing. If it is given, also of the page's calls",
  },
  ...replyOptions,
};

export const saveOptions = {
  saveDir: text({ hint: "dir", description: "Write images, audio and blobs to files here, and print their paths" }),
};

export const outputOptions = {
  pretty: toggle({ description: "Print for people instead of as JSON" }),
  raw: toggle({ description: "Print the bare result as JSON, which is the default" }),
};
