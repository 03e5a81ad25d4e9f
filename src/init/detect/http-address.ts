/** The port and the path at which a server's source serves HTTP. The first rule that applies decides. */

import { posix } from "node:path";
import { PORT_MARK } from "../../config/plan.ts";
import { findFlag, findText, findVariable, type Source } from "./server-source.ts";
import { anyOf, inCall } from "./transports.ts";

/** What is added to the server's command. */
export interface Setting {
  args?: string[];
  env?: Record<string, string>;
}

export type Port = Setting & { fixed?: string; basis: string };

/** Only these names, since any other may be that of a database's port. */
export const PORT_FLAG = /^((mcp|http|sse|server|transport|listen)-)?port$/;
export const PORT_VARIABLE = /^((\w+_)?(MCP|HTTP)_)?((SSE|SERVER|TRANSPORT|LISTEN|APP)_)?PORT$/;
const VARIABLE_NAMED_PORT = /^\s*(?:(?:const|let|var|val) )?(?:port|PORT) :?= .*(?:env\.|["'])([A-Z_]+_PORT)\b/m;
const ADDRESS_FLAG = /\.String\w*\(\s*(?:&[\w.]+,\s*)?"(http|(?:http-|listen-)?addr(?:ess)?|listen|bind)"/;

const NUMBER_IN_CALL = anyOf(
  /\b(?:listen|Listen\w+|Start|bind|Run|UseUrls)\(\s*(?:["'][\w./:]*:)?(\d{2,5})\b/,
  inCall(/\b(?:run|run_async|FastMCP|embeddedServer|serve)\(<args>\b[pP]ort\s*[=:]\s*(\d{2,5})\b/),
);
const NUMBER_IN_CONSTANT = anyOf(
  /\b(?:(?:DEFAULT|MCP|HTTP|SERVER)_)?(?:port|Port|PORT)\b(?:: \w+)?\s*(?::?=|:)\s*["':]*(\d{2,5})\b/,
  /(?:[aA]ddr|ADDR)\w*(?:: &str)?\s*(?::?=|:)\s*"[\w.]*:(\d{2,5})"/,
  /\b(?:port|PORT) = .*(?:\?[:?]|\|\|) (\d{2,5})\b/,
);

const LISTENS = /\.listen\(|ListenAndServe|embeddedServer\(|TcpListener|\buvicorn\./;
/** These choose the port themselves, whatever server they are given. */
const DEFAULTS_TO_8000 = /\b(uvicorn\.\w+|Deno\.serve)\(/;

type Match = ReturnType<typeof findText>;

const fixed = (found: Match) => found && { fixed: found.value, basis: `fixed in ${found.file}` };
const variable = (found: Match) =>
  found && { env: { [found.value]: PORT_MARK }, basis: `${found.value} in ${found.file}` };

function flag(found: Match, value: string): Port | undefined {
  if (!found) return undefined;
  const name = `--${found.value}`;
  // A parser of the project's own may take only the joined form.
  const isJoined = new RegExp(`["']${name}=`).test(found.text);
  return { args: isJoined ? [`${name}=${value}`] : [name, value], basis: `${name} in ${found.file}` };
}

export function findPort(core: Source[], all: Source[]): Port {
  const listening = all.filter((source) => core.includes(source) || LISTENS.test(source.text));
  const framework = (sign: RegExp, name: string, value = PORT_MARK) =>
    findText(all, sign) && { env: { [name]: value }, basis: `the framework's ${name}` };
  const byDefault = (sign: RegExp) => findText(all, sign) && { fixed: "8000", basis: "the framework's default" };
  const guess = { env: { PORT: PORT_MARK }, basis: "not found, so PORT is a guess" };
  return (
    fixed(findText(core, NUMBER_IN_CALL)) ??
    flag(findFlag(all, PORT_FLAG), PORT_MARK) ??
    flag(findText(core, ADDRESS_FLAG), `127.0.0.1:${PORT_MARK}`) ??
    variable(findVariable(all, PORT_VARIABLE) ?? findText(listening, VARIABLE_NAMED_PORT)) ??
    framework(/(WithHttpTransport)/, "ASPNETCORE_URLS", `http://127.0.0.1:${PORT_MARK}`) ??
    framework(/(springframework)/, "SERVER_PORT") ??
    fixed(findText(listening, NUMBER_IN_CALL) ?? findText(listening, NUMBER_IN_CONSTANT)) ??
    byDefault(DEFAULTS_TO_8000) ??
    framework(/^(from|import) fastmcp\b/m, "FASTMCP_PORT") ??
    byDefault(/^(from|import) mcp\b/m) ??
    guess
  );
}

const PATH_SETTING = anyOf(
  inCall(
    /\b(?:run|run_async|\w*(?:http|sse)_app|FastMCP)\(<args>\b(?:streamable_http_|sse_)?path\s*=\s*["'](\/[\w./-]*)["']/,
  ),
  /\b(?:MapMcp|WithEndpointPath|mcpEndpoint|mcpStreamableHttp)\(\s*(?:path = )?"(\/[\w./-]*)"/,
  /\b(?:mcp|sse)-endpoint\s*[=:]\s*["']?(\/[\w./-]*)/,
);
/** Starlette puts this before the path of the app that is mounted. */
const MOUNT = /\b[mM]ount\(\s*["'](\/[\w./-]*)["'],\s*(?:app\s*=\s*)?[\w.]*(?:mcp|http|sse)/;
const PYTHON_APP = /\b(streamable_http|http|sse)_app\(/;
const ROUTE = anyOf(
  /\b(?:post|all)\(\s*["'](\/[\w/-]*)["'](?:(?!\.(?:post|all|get)\()[\s\S])*?\b(?:handleRequest|handler\.fetch)\(/,
  /\b(?:Handle\w*|nest_service)\(\s*"(\/[\w/-]*)",\s*\w*(?:[hH]andler|[sS]ervice)\b/,
);
/** Go's handlers may choose among several servers by the request's path. */
const PATH_CASE = /New(?:SSE|StreamableHTTP)Handler\(func[^}]*\.URL\.Path[^}]*?\bcase "(\/[\w/-]*)"/;
/** These serve at the top, or wherever they are asked. */
const SERVES_AT_ROOT = /(MapMcp\(\)|NewStreamableHTTPHandler|NewSSEHandler|Transports::|fallback_service|\bmcp \{)/;

export function findPath(core: Source[], all: Source[], isSse: boolean): { value: string; basis: string } {
  const usual = isSse ? "/sse" : "/mcp";
  const literal = new RegExp(`["'\`](?:POST )?((?:/(?!\\.)[\\w.-]+)*${usual}/?)["'\`]`);
  const mount = findText(core, PYTHON_APP) && findText(core, MOUNT);
  const setting = findText(all, PATH_SETTING);
  if (mount) return { value: posix.join(mount.value, setting?.value ?? usual), basis: mount.file };
  const found =
    setting ?? findText(core, literal) ?? findText(core, PATH_CASE) ?? (isSse ? undefined : findText(core, ROUTE));
  if (found) return { value: found.value, basis: found.file };
  return { value: findText(core, SERVES_AT_ROOT) ? "/" : usual, basis: "the default" };
}
