/** Which transports a project's source sets up, judging by the names that the SDKs give them. */
import type { Language } from "../../config/languages.ts";
import type { Detected } from "./detected.ts";
import type { Folder } from "./folder.ts";

const JAVASCRIPT = /(?<!\.(d|test|spec))\.[cm]?[jt]sx?$/;
const JVM = /\.(java|kt|properties|ya?ml)$/;
const SOURCE_FILE: Record<Language, RegExp> = {
  typescript: JAVASCRIPT,
  javascript: JAVASCRIPT,
  python: /^(?!test_).*\.py$/,
  golang: /(?<!_test)\.go$/,
  rust: /\.rs$/,
  java: JVM,
  kotlin: JVM,
  ruby: /\.rb$/,
  dotnet: /\.(cs|fs|vb)$/,
};

const anyOf = (...patterns: RegExp[]) => new RegExp(patterns.map(({ source }) => source).join("|"));

const SERVES_HTTP = anyOf(
  /(StreamableHTTP|SSE)ServerTransport|createMcpHandler|transportType:\s*["'](httpStream|sse)/,
  /\.run(_async)?\([^)]*["'](http|sse|streamable-http)["']|\b(streamable_http|http|sse)_app\(/,
  /StreamableHTTPSessionManager|SseServerTransport|New(StreamableHTTP|SSE)(Server|Handler)/,
  /StreamableHttpService|SseServer::|WithHttpTransport|(Sse|Streamable)ServerTransportProvider/,
  /kotlin\.sdk\.server\.mcp(\w*StreamableHttp)?\b|Transports::StreamableHTTP/,
);
/** Broad, since a miss refuses a working server. A bare `run()` or `start()` means stdio; `stdio:` is spawn's option. */
const MAY_SERVE_STDIO = anyOf(
  /stdio(?!:\s*["'[])|Std[iI][oO]|STDIO|[sS]td[iI]n|STDIN|\.start\(\)/,
  /\.run(_async)?\(\s*(\)|show_banner|[\w.]*([tT]ransport|TRANSPORT)\s*[,)]|transport\s*=\s*\w)/,
);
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

const sourceFiles = (folder: Folder, language: Language): string[] =>
  folder.files(SOURCE_FILE[language], 12, ".", { all: language === "java" || language === "kotlin" });

export const servesHttp = (folder: Folder, language: Language): boolean =>
  folder.mentions(sourceFiles(folder, language), SERVES_HTTP);

export function speaksOnlyHttp(folder: Folder, { entryFiles, language }: Detected): boolean {
  const files = entryFiles ?? sourceFiles(folder, language);
  return !folder.mentions(files, MAY_SERVE_STDIO) && folder.mentions(files, SERVES_HTTP);
}

/** Tells a server from the libraries, clients and tools beside it. */
export const servesMcp = (folder: Folder, language: Language): boolean =>
  folder.mentions(sourceFiles(folder, language), anyOf(SERVES_STDIO, SERVES_HTTP));
