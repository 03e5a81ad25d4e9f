/** Which transports a project's source sets up, judging by the names that the SDKs give them. */
import type { Language } from "../../config/languages.ts";
import type { Detected } from "./detected.ts";
import type { Folder } from "./folder.ts";

const JAVASCRIPT = /(?<!\.(d|test|spec))\.[cm]?[jt]sx?$/;
const JVM = /\.(java|kt|properties|conf|ya?ml|gradle(\.kts)?)$|^pom\.xml$/;
const SOURCE_FILE: Record<Language, RegExp> = {
  typescript: JAVASCRIPT,
  javascript: JAVASCRIPT,
  python: /^(?!test_).*\.py$/,
  golang: /(?<!_test)\.go$/,
  rust: /\.rs$/,
  java: JVM,
  kotlin: JVM,
  ruby: /\.r[bu]$/,
  dotnet: /\.(cs|fs|vb)$/,
};

export const anyOf = (...patterns: RegExp[]) => new RegExp(patterns.map(({ source }) => source).join("|"));

const ARGUMENTS = /(?:[^)]*|(?:[^()]|\((?:[^()]|\([^()]*\))*\))*)/.source;

/** The pattern with `<args>` standing for some of a call's arguments, in which calls may be nested two deep. */
export const inCall = ({ source, flags }: RegExp) => new RegExp(source.replace("<args>", ARGUMENTS), flags);

export const SERVES_HTTP = anyOf(
  /(StreamableHTTP|SSE)ServerTransport|createMcpHandler|@hono\/mcp|transportType:\s*["'](httpStream|sse)/,
  inCall(/\.run(_async)?\(<args>["'](http|sse|streamable-http)["']/),
  /\b(streamable_http|http|sse)_app\b/,
  /\.run(_async)?\(\s*transport\s*=\s*\w/,
  /StreamableHTTPSessionManager|SseServerTransport|New(StreamableHTTP|SSE)(Server|Handler)/,
  /StreamableHttpService|SseServer::|WithHttpTransport|(Sse|Streamable)ServerTransportProvider/,
  /kotlin\.sdk\.server\.mcp(\w*StreamableHttp)?\b|Transports::StreamableHTTP|starter-mcp-server-web/,
);
/** Broad, since a miss refuses a working server. A bare `run()` means stdio; `stdio:` is spawn's option. */
const MAY_SERVE_STDIO = anyOf(
  /stdio(?!:\s*["'[])|Std[iI][oO]|STDIO|[sS]td[iI]n|STDIN/,
  inCall(/\.run(_async)?\(\s*show_banner(?!<args>["'](http|sse|streamable-http)["'])/),
  /\.run(_async)?\(\s*(\)|[\w.]*([tT]ransport|TRANSPORT)\s*[,)]|transport\s*=\s*\w)/,
);
/** As does a bare `start()` in JavaScript's FastMCP. Elsewhere that starts a web server. */
const STARTS_STDIO = /\.start\(\)/;
const SERVES_STDIO = anyOf(
  /StdioServerTransport|[sS]erveStdio|stdio_server|\b(FastMCP|MCPServer)\(|mcp\.StdioTransport/,
  /\bServerHandler\b|serverInfo\W{0,2}:|\b(MCP|FastMcp)::Server\b/,
);

const DEFINES_SERVER = /\b(class|def|type|trait) (StdioServerTransport\w*|StdioTransport|stdio_server|ServerHandler)\b/;
const DEFINES_CLIENT = /\b(class|type|trait) (StdioClientTransport|Stdio|Client(Session|Transport|Handler))\b/;

/** Whether the folder implements the protocol's two sides for others to use, so that its programs are only its tools. */
export function isSdk(folder: Folder): boolean {
  if (!folder.first(["examples", "samples", "conformance", "conformance-tests"])) return false;
  // Not JavaScript, since a server's bundle holds a copy of its SDK.
  const files = folder.files(/(?<!\.d)\.(ts|py|go|rs|java|kt|cs|rb)$/, 12);
  return folder.mentions(files, DEFINES_SERVER) && folder.mentions(files, DEFINES_CLIENT);
}

export const sourceFiles = (folder: Folder, language: Language): string[] =>
  folder.files(SOURCE_FILE[language], 12, ".", { all: language === "java" || language === "kotlin" });

export const servesHttp = (folder: Folder, language: Language): boolean =>
  folder.mentions(sourceFiles(folder, language), SERVES_HTTP);

export function speaksOnlyHttp(
  folder: Folder,
  { entryFiles, language }: Pick<Detected, "entryFiles" | "language">,
): boolean {
  const files = entryFiles ?? sourceFiles(folder, language);
  const stdio = SOURCE_FILE[language] === JAVASCRIPT ? anyOf(MAY_SERVE_STDIO, STARTS_STDIO) : MAY_SERVE_STDIO;
  return !folder.mentions(files, stdio) && folder.mentions(files, SERVES_HTTP);
}

/** Tells a server from the libraries, clients and tools beside it. */
export const servesMcp = (folder: Folder, language: Language): boolean =>
  folder.mentions(sourceFiles(folder, language), anyOf(SERVES_STDIO, SERVES_HTTP));
