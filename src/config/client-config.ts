import { homedir } from "node:os";
import { basename, dirname, resolve } from "node:path";
import * as v from "valibot";
import { Failure } from "../base/failure.ts";
import { didYouMean } from "../base/nearest.ts";
import { asObject, isObject, type JsonObject } from "../base/record.ts";
import { type Command, commandOf, requireDirectory } from "../child/command.ts";
import { expandVariables } from "./client-variables.ts";
import { readEnvFiles } from "./env-files.ts";
import { readJsonc } from "./jsonc.ts";
import { validate } from "./validate.ts";

export type ClientServer = { command: Command } | { url: string; headers: [string, string][]; sse?: boolean };

const EDITOR_FOLDERS = [".vscode", ".cursor"];
const STDIO_TYPES = ["stdio", "local"];
const REMOTE_TYPES = ["http", "streamable-http", "streamableHttp", "sse"];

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
const remoteSchema = v.object({ url: text, headers: mapOf(scalar) });

function chooseServer(path: string, name: string | undefined): [name: string, entry: unknown] {
  const { mcpServers, servers, mcp } = asObject(readJsonc(path));
  const all = new Map([asObject(mcp).servers, servers, mcpServers].flatMap((each) => Object.entries(asObject(each))));
  const names = [...all.keys()];
  if (names.length === 0) throw new Failure(`${path} has no servers under "mcpServers" or "servers".`);
  const remedy = `Choose one with --server: ${names.join(", ")}`;
  if (name === undefined && names.length > 1) throw new Failure(`${path} has ${names.length} servers.`, { remedy });
  const chosen = name ?? (names[0] as string);
  if (!all.has(chosen)) throw new Failure(`${path} has no server "${chosen}".${didYouMean(chosen, names)}`, { remedy });
  return [chosen, all.get(chosen)];
}

/** The project that a file belongs to. A user-wide file serves whichever project one is in. */
function workspaceOf(path: string): string {
  const folder = dirname(resolve(path));
  if (basename(path) === ".mcp.json") return folder;
  const inProject = EDITOR_FOLDERS.includes(basename(folder)) && dirname(folder) !== homedir();
  return inProject ? dirname(folder) : process.cwd();
}

/** One server of a client's own configuration file. The other entries are not looked at. */
export function loadClientServer(path: string, name: string | undefined, env: NodeJS.ProcessEnv): ClientServer {
  const [chosen, entry] = chooseServer(path, name);
  const where = `${path}, server "${chosen}"`;
  const workspace = workspaceOf(path);
  const expand = (value: string, key: string) => expandVariables(value, `${where}: ${key}`, { workspace, env });
  const expandPath = (value: string, key: string) =>
    resolve(
      workspace,
      expand(value, key).replace(/^~(?=$|[\\/])/, () => homedir()),
    );

  const { type } = validate(typeSchema, entry, where);
  const given = asObject(entry);
  if (type ? REMOTE_TYPES.includes(type) : given.url && !given.command) {
    const { url, headers } = validate(remoteSchema, entry, where);
    return {
      url: expand(url, "url"),
      headers: Object.entries(headers).map(([key, value]) => [key, expand(value, `headers.${key}`)]),
      sse: type === "sse",
    };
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
