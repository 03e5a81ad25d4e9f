import { join, relative } from "node:path";
import { createInterface } from "node:readline";
import { Failure } from "../base/failure.ts";
import type { Host } from "../cli/command.ts";
import { NotRunnable } from "../config/detect/detected.ts";
import { type Detected, detectProject } from "../config/detect/index.ts";
import { isOwnProgram, type Member, serversBelow } from "../config/detect/members.ts";
import type { Language } from "../config/languages.ts";
import { findProjectFile } from "../config/project-file.ts";
import { onTerminal } from "./confirm.ts";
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

async function ask(servers: Member[], { stdin, stderr, signal }: Host): Promise<Member> {
  stderr.write(servers.map((server, at) => `  ${at + 1}. ${server.path} (${label(server)})\n`).join(""));
  const answers = createInterface({
    input: stdin,
    output: stderr,
    prompt: `Which one? [1-${servers.length}] `,
    signal,
  });
  try {
    answers.prompt();
    for await (const answer of answers) {
      const chosen = servers[Number(answer) - 1];
      if (chosen) return chosen;
      answers.prompt();
    }
    stderr.write("\n");
    throw new Failure("No server was chosen, and nothing was written.");
  } finally {
    answers.close();
  }
}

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
  const finding = `${dir} holds ${servers.length} servers.`;
  if (!yes && onTerminal(host)) {
    host.stderr.write(`${finding}\n`);
    return join(dir, (await ask(servers, host)).path);
  }
  const commandFor = ({ path }: Member) => shellLine(["reloaderoo", "init", relative(".", join(dir, path)) || "."]);
  const lines = servers.map((server) => `  ${commandFor(server)}  # ${label(server)}`);
  throw new Failure(finding, { remedy: `Choose one:\n\n${lines.join("\n")}` });
}
