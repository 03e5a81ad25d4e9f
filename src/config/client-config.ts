import { resolve } from "node:path";
import * as v from "valibot";
import { asObject, isObject, type JsonObject } from "../base/record.ts";
import { type Command, commandOf, requireDirectory } from "../child/command.ts";
import { findClientEntry } from "./client-file.ts";
import { expandVariables, requireVariable } from "./client-variables.ts";
import { expandHome } from "./clients.ts";
import { readEnvFiles } from "./env-files.ts";
import { validate } from "./validate.ts";

export type ClientServer = { command: Command } | { url: string; headers: [string, string][]; sse?: boolean };

const STDIO_TYPES = ["stdio", "local"];
const REMOTE_TYPES = ["http", "streamable-http", "streamableHttp", "remote", "sse"];

const text = v.string("must be a string");
const scalar = v.pipe(v.union([v.string(), v.number(), v.boolean()], "must be a string"), v.transform(String));
const mapOf = <Value extends v.GenericSchema>(value: Value) =>
  v.nullish(v.pipe(v.custom<JsonObject>(isObject, "must be an object"), v.record(v.string(), value)), {});

const typeSchema = v.object(
  { type: v.nullish(v.picklist([...STDIO_TYPES, ...REMOTE_TYPES], "must be stdio, http or sse")) },
  "must be an object",
);
const stdioSchema = v.object({
  command: v.pipe(text, v.nonEmpty("is empty")),
  args: v.nullish(v.array(scalar, "must be a list"), []),
  // VS Code takes null to mean that the variable is removed.
  env: mapOf(v.nullable(scalar)),
  envFile: v.nullish(text),
  cwd: v.nullish(text),
});
const remoteSchema = v.object({
  url: text,
  headers: mapOf(scalar),
  // These two of Codex's hold the names of variables.
  env_http_headers: mapOf(text),
  bearer_token_env_var: v.nullish(text),
});

/** Rewrites any client's entry to use the keys that most clients use. */
function normalizeEntry(entry: unknown): unknown {
  if (!isObject(entry)) return entry;
  // Cline nests the settings under `transport`, and Zed's older form under `command`.
  const all = { ...entry, ...asObject(entry.transport), ...asObject(entry.command) };
  const [command, ...args] = Array.isArray(all.command) ? all.command : [all.path ?? all.command];
  return {
    ...all,
    command,
    args: args.length > 0 ? args : all.args,
    env: all.env ?? all.environment,
    url: all.httpUrl ?? all.serverUrl ?? all.url,
    headers: all.headers ?? all.http_headers,
  };
}

/** One server of a client's own configuration file. The other entries are not looked at. */
export function loadClientServer(
  path: string,
  name: string | undefined,
  cwd: string,
  env: NodeJS.ProcessEnv,
): ClientServer {
  const found = findClientEntry(path, name, cwd);
  const entry = normalizeEntry(found.entry);
  const where = `${path}, server "${found.name}"`;
  const expand = (value: string, key: string) => expandVariables(value, { ...found, path, env, where, key });
  const expandPath = (value: string, key: string) => resolve(found.workspace, expandHome(expand(value, key)));

  const { type } = validate(typeSchema, entry, where);
  const given = asObject(entry);
  if (type ? REMOTE_TYPES.includes(type) : given.url && !given.command) {
    const { url, headers, env_http_headers, bearer_token_env_var: token } = validate(remoteSchema, entry, where);
    const sent = new Map(Object.entries(headers).map(([key, value]) => [key, expand(value, `headers.${key}`)]));
    for (const [key, variable] of Object.entries(env_http_headers)) if (env[variable]) sent.set(key, env[variable]);
    const bearer = token && `Bearer ${requireVariable(token, env, `${where}: bearer_token_env_var uses ${token}`)}`;
    if (bearer) sent.set("Authorization", bearer);
    return { url: expand(url, "url"), headers: [...sent], sse: type === "sse" };
  }

  const server = validate(stdioSchema, entry, where);
  const variables = { ...env, ...readEnvFiles(server.envFile ? [expandPath(server.envFile, "envFile")] : []) };
  for (const [key, value] of Object.entries(server.env)) {
    if (value === null) delete variables[key];
    else variables[key] = expand(value, `env.${key}`);
  }
  const words = [expand(server.command, "command"), ...server.args.map((word) => expand(word, "args"))];
  return { command: commandOf(words, requireDirectory(expandPath(server.cwd ?? ".", "cwd")), variables) };
}
