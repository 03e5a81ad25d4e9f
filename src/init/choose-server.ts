import { join, relative } from "node:path";
import { Failure } from "../base/failure.ts";
import type { Host } from "../base/host.ts";
import { isTerminal, prompt } from "../base/terminal.ts";
import type { Language } from "../config/languages.ts";
import { findProjectFile } from "../config/project-file.ts";
import { type Detected, NotRunnable } from "./detect/detected.ts";
import { detectProject } from "./detect/index.ts";
import { isOwnProgram, type Member, serversBelow } from "./detect/members.ts";
import { shellLine } from "./shell-line.ts";

function detectedIn(dir: string, env: NodeJS.ProcessEnv, language: Language | undefined): Detected | undefined {
  try {
    return detectProject(dir, env, language);
  } catch (error) {
    if (error instanceof NotRunnable) return undefined;
    throw error;
  }
}

const label = ({ detected: { name, language }, onlyHttp }: Member) =>
  [name, language, onlyHttp && "only HTTP"].filter(Boolean).join(", ");

/** The folder to set up: `dir`, or at the root of a monorepo the folder of one of its servers. */
export async function chooseServer(
  dir: string,
  { language, yes }: { language?: Language | undefined; yes?: boolean },
  host: Host,
): Promise<string> {
  if (findProjectFile(dir)) return dir;
  const detected = detectedIn(dir, host.env, language);
  if (detected && isOwnProgram(dir, host.env, detected)) return dir;
  const servers = serversBelow(dir, host.env, language);
  const [only] = servers;
  if (!only || (detected && servers.length === 1)) return dir;
  if (servers.length === 1) {
    host.stderr.write(`The only server here is in ${only.path}.\n`);
    return join(dir, only.path);
  }
  const summary = `${dir} holds ${servers.length} servers.`;
  if (!yes && isTerminal(host.stdin)) {
    const options = servers.map((server) => ({ value: server.path, label: `${server.path} (${label(server)})` }));
    const path = await prompt(`${summary} Which one?`, { type: "select", options }, host);
    if (typeof path !== "string") throw new Failure("No server was chosen, and nothing was written.");
    return join(dir, path);
  }
  const commandFor = ({ path }: Member) => shellLine(["reloaderoo", "init", relative(".", join(dir, path)) || "."]);
  const lines = servers.map((server) => `  ${commandFor(server)}  # ${label(server)}`);
  throw new Failure(summary, { remedy: `Choose one:\n\n${lines.join("\n")}` });
}
