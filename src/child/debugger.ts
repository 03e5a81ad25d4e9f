import type { Child } from "./child.ts";
import { type Command, commandLine } from "./command.ts";
import { markedProcesses, readProc } from "./tree.ts";

/** `awaited` means that the server's start may be waiting for one to attach. */
export type DebuggerState = "attached" | "awaited" | undefined;

/** Node reports its debugger on stderr. A package script hides its flags, so assume then that it waits. */
function nodeDebugger(child: Child, words: string): DebuggerState {
  const last = child.output("stderr").findLast((line) => /^Debugger (listening|attached|ending)\b/.test(line));
  if (last?.startsWith("Debugger attached")) return "attached";
  const waits = /--inspect-(brk|wait)/.test(words) || !words.includes("--inspect");
  return last?.startsWith("Debugger listening") && waits ? "awaited" : undefined;
}

function isConnectedTo(port: number): boolean {
  const established = new RegExp(`^ *\\d+: \\w+:${port.toString(16).padStart(4, "0")} \\w+:\\w+ 01 `, "im");
  return ["net/tcp", "net/tcp6"].some((table) => established.test(readProc(process.pid, table)));
}

/** debugpy prints nothing, and listens in a separate process. Only Linux shows whether a client is connected. */
function pythonDebugger(child: Child, words: string): DebuggerState {
  const isNamed = /\bdebugpy\b.* --(listen|connect)\b/.exec(words);
  if (process.platform !== "linux" || isNamed?.[1] === "connect") return isNamed ? "attached" : undefined;
  const ports = markedProcesses(child.mark).flatMap(
    (pid) => /debugpy.adapter.*\0--port\0(\d+)/s.exec(readProc(pid, "cmdline"))?.[1] ?? [],
  );
  if (ports.map(Number).some(isConnectedTo)) return "attached";
  return ports.length > 0 ? "awaited" : undefined;
}

/** Costly, so ask only when a time limit has run out. */
export function debuggerOf(child: Child, command: Command): DebuggerState {
  const words = `${commandLine(command)} ${command.env.NODE_OPTIONS ?? ""}`;
  return nodeDebugger(child, words) ?? pythonDebugger(child, words);
}
