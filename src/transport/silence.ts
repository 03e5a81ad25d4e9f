/** Why a server that has started may not be answering. */
import { mentionsPython } from "../child/command.ts";
import type { Wire } from "../jsonrpc/wire.ts";

const DEBUGGER_LINES = /^.*(debugger|debugpy|dt_socket|nodejs\.org\/.*(inspector|debugging)).*$/gim;
const WAITS_FOR_DEBUGGER = /--inspect-(brk|wait)|--wait-for-client|suspend=y|waiting for (a |the )?debugger/i;
const SERVES_HTTP =
  /\b(listen|running|serving|start|ready|available)\w*\b.*(\bport\W+\d+|\b(on|at)\W+(https?:\/\/|\d{2,5}\b|\S*:\d{2,5}\b))|https?:\/\/(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\]):\d+\/(mcp|sse)\b/i;

/** `output` is what the server's `command` has printed, on either stream. */
export function explainSilence(command: string, output: string, wire: Wire | undefined): string {
  const unfinished = wire?.unfinishedLine?.(200).trim() ?? "";
  if (unfinished.startsWith("{")) return "A server must end each message with a newline.";
  const printed = `${output}\n${unfinished}`;
  const own = printed.replace(DEBUGGER_LINES, "");
  if (SERVES_HTTP.test(own) && !/\bstdio\b/i.test(own)) {
    return "It seems to serve HTTP, not stdio. Give its address with --url, or start it with its stdio transport.";
  }
  if (WAITS_FOR_DEBUGGER.test(`${command}\n${output}`) || (own !== printed && own.trim() === "")) {
    return "It seems to be waiting for a debugger. Attach one and resume, or start it without the flag that makes it wait.";
  }
  const buffering = mentionsPython(command) ? " Python buffers a pipe: use flush=True." : "";
  return `It may still be starting, or use another transport. On stdio a server must read stdin, and flush each answer to stdout as one line.${buffering}`;
}
