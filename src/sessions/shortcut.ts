import { resolve } from "node:path";
import { attempt } from "../base/attempt.ts";
import type { Host } from "../base/host.ts";
import { SESSION_NAME } from "../base/names.ts";
import { sessionAddress } from "./address.ts";
import { limitOf, runInSession } from "./client.ts";

/** A flag's last value, without loading the parser. The session reads the whole line properly. */
function peek(words: string[], ...names: string[]): string | undefined {
  const index = words.findLastIndex((word) => names.some((name) => word === name || word.startsWith(`${name}=`)));
  const word = words[index];
  return word?.includes("=") ? word.slice(word.indexOf("=") + 1) : word && words[index + 1];
}

/** A fast path that sends an `inspect` command line to a running session. Undefined if the full parser is needed. */
export async function runIfSessionIsUp(argv: string[], host: Host): Promise<number | undefined> {
  const words = argv.includes("--") ? argv.slice(0, argv.indexOf("--")) : argv;
  const name = peek(words, "--session");
  if (!name || !SESSION_NAME.test(name) || words.some((word) => /^-(\w+[wt]|[wt].)/.test(word))) return undefined;
  const timeout = peek(words, "-t", "--timeout") ?? (host.env.MCPDEV_PROXY_TIMEOUT || undefined);
  if (timeout !== undefined && !/^[1-9]\d*$/.test(timeout)) return undefined;
  const dir = peek(words, "-w", "--working-dir") ?? ".";
  const address = attempt(() => sessionAddress(resolve(host.cwd, dir), name));
  if (!address) return undefined;
  return runInSession(address, argv, host, limitOf(timeout ? Number(timeout) : undefined));
}
