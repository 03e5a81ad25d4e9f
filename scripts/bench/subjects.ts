import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { parseArgsStringToArgv } from "string-argv";

export type Words = [program: string, ...args: string[]];

/** A column of the table: the words that go before the server's command. */
export interface Subject {
  name: string;
  /**
   * Only a contender is held to the targets. A peer takes reloaderoo 1.1's command line. A template is one whole
   * command, for the one row that fills in its placeholder.
   */
  role: "direct" | "floor" | "contender" | "peer" | "template";
  prefix: string[];
}

export const localPath = (path: string): string => fileURLToPath(new URL(path, import.meta.url));
export const nodeScript = (path: string): Words => [process.execPath, localPath(path)];

export const SERVER = nodeScript("programs/server.js");
/** It has no SDK, which refuses large messages and would hide a relay's cost. */
export const leanServer = (tools = 10): Words => [...nodeScript("programs/lean-server.js"), String(tools)];

export const pythonWith = (module: string): string | undefined =>
  [localPath("../../.cache/toolchains/bin/python3"), "python3"]
    .map((python) =>
      spawnSync(python, ["-c", `import sys, ${module}; print(sys.executable)`], { encoding: "utf8" }).stdout?.trim(),
    )
    .find(Boolean);
export const PYTHON = pythonWith("mcp.server.fastmcp");

/** `name=command`, or just the command. No shell runs it, since that would be timed too. */
function peerFrom(given: string, index: number): Subject {
  const [, name = `peer ${index + 1}`, command = ""] = /^(?:([\w. -]+)=)?(.*)$/s.exec(given) ?? [];
  return {
    name,
    role: /\{(server|text|port)\}/.test(command) ? "template" : "peer",
    prefix: parseArgsStringToArgv(command),
  };
}

export function subjects(peers: string[]): Subject[] {
  const system = process.platform === "win32" ? `windows-${process.arch}.exe` : `${process.platform}-${process.arch}`;
  const executable = localPath(`../../dist-bin/reloaderoo-${system}`);
  return [
    { name: "direct", role: "direct", prefix: [] },
    { name: "floor", role: "floor", prefix: nodeScript("programs/bare-relay.js") },
    { name: "package", role: "contender", prefix: nodeScript("../../dist/main.js") },
    ...[executable]
      .filter(existsSync)
      .map((path): Subject => ({ name: "executable", role: "contender", prefix: [path] })),
    ...peers.map(peerFrom),
  ];
}

/** The command that puts the subject in front of the server. Only reloaderoo and its peers get `args`. */
export const commandFor = ({ role, prefix }: Subject, args: string[] = [], server: string[] = SERVER) =>
  [...prefix, ...(role === "contender" || role === "peer" ? [...args, "--"] : []), ...server] as Words;

/** A template's command, if it has this placeholder. */
export const filledIn = ({ prefix }: Subject, placeholder: string, words: string[]) =>
  prefix.some((word) => word.includes(placeholder))
    ? (prefix.flatMap((word) => (word === placeholder ? words : word.replace(placeholder, words.join(" ")))) as Words)
    : undefined;
