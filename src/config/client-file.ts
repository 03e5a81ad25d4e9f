import { homedir } from "node:os";
import { basename, dirname } from "node:path";
import { Failure } from "../base/failure.ts";
import { didYouMean } from "../base/nearest.ts";
import { asArray, asObject, type JsonObject } from "../base/record.ts";
import { CLIENTS, type VariableSyntax } from "./clients.ts";
import { readDataFile } from "./data-file.ts";

/** A set of servers in a file, with the key that holds them and their project, if the file names one. */
type Group = { key: string; servers: unknown; project?: string };

const ALL_CLIENTS = Object.values(CLIENTS);
const KEYS = [...new Set(ALL_CLIENTS.map(({ key }) => key))];
/** Each client's own folder, which may lie in a project or in the home folder. */
const FOLDERS = [...ALL_CLIENTS.flatMap(({ file }) => /^(?:~\/)?(\.[^/]+)\//.exec(file)?.[1] ?? []), ".claude-plugin"];
const PROJECT_FILES = [".mcp.json", "opencode.json", "opencode.jsonc"];

/** Tells a server from a list of servers, one of which may be called "command". */
const isEntry = (value: unknown) => ["command", "url", "type"].some((key) => typeof asObject(value)[key] === "string");

/** `~/.claude.json` lists servers for each project. Those of the nearest one around `dir` apply. */
function projectGroups(projects: JsonObject, dir: string): Group[] {
  const { mcpServers } = asObject(projects[dir] ?? projects[dir.replaceAll("\\", "/")]);
  if (Object.keys(asObject(mcpServers)).length > 0) return [{ key: "mcpServers", servers: mcpServers, project: dir }];
  return dirname(dir) === dir ? [] : projectGroups(projects, dirname(dir));
}

const entriesIn = (value: unknown) =>
  Object.fromEntries(Object.entries(asObject(value)).filter(([, each]) => isEntry(each)));

/** Where two have a server of one name, the later one wins. */
function groupsOf(content: JsonObject, cwd: string): Group[] {
  const { servers } = asObject(content.mcp);
  return [
    // A plugin's .mcp.json has its servers at the top level.
    { key: "mcpServers", servers: KEYS.some((key) => key in content) ? {} : entriesIn(content) },
    // Under "mcp", opencode has its servers, VS Code the content of an mcp.json, and Gemini CLI other settings.
    { key: "servers", servers: isEntry(servers) ? {} : servers },
    ...KEYS.map((key) => ({ key, servers: key === "mcp" ? entriesIn(content.mcp) : content[key] })).reverse(),
    ...projectGroups(asObject(content.projects), cwd),
  ];
}

function syntaxOf(path: string, key: string): VariableSyntax {
  const client =
    ALL_CLIENTS.find(({ ownPaths }) => ownPaths?.test(path)) ?? ALL_CLIENTS.find((each) => each.key === key);
  return client?.variables ?? "braces";
}

/** The project that a file belongs to. A user-wide file serves whichever project one is in. */
function workspaceOf(path: string, cwd: string): string {
  const folder = dirname(path);
  if (FOLDERS.includes(basename(folder))) return dirname(folder) === homedir() ? cwd : dirname(folder);
  return PROJECT_FILES.includes(basename(path)) && basename(dirname(folder)) !== ".config" ? folder : cwd;
}

function chooseServerName(names: string[], name: string | undefined, path: string): string {
  const remedy = `Choose one with --server: ${names.join(", ")}`;
  if (name === undefined && names.length > 1) throw new Failure(`${path} has ${names.length} servers.`, { remedy });
  const chosen = name ?? (names[0] as string);
  if (names.includes(chosen)) return chosen;
  throw new Failure(`${path} has no server "${chosen}".${didYouMean(chosen, names)}`, { remedy });
}

/** The entry called `name`, or the only one, in the file at the absolute `path`. */
export function findClientEntry(path: string, name: string | undefined, cwd: string) {
  const content = asObject(readDataFile(path));
  const groups = new Map(
    groupsOf(content, cwd).flatMap((group) => Object.keys(asObject(group.servers)).map((each) => [each, group])),
  );
  if (groups.size === 0) {
    throw new Failure(`${path} has no servers under ${KEYS.map((key) => `"${key}"`).join(", ")}.`, {
      remedy: content.projects ? `A project's own servers count only in its folder, and this is ${cwd}.` : undefined,
    });
  }
  const chosen = chooseServerName([...groups.keys()], name, path);
  const { key, servers, project } = groups.get(chosen) as Group;
  const workspace = project ?? workspaceOf(path, cwd);
  const inputs = asArray(content.inputs ?? asObject(content.mcp).inputs).map(asObject);
  return { name: chosen, entry: asObject(servers)[chosen], workspace, inputs, syntax: syntaxOf(path, key) };
}
