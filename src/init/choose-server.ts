import { join, relative } from "node:path";
import { Failure } from "../base/failure.ts";
import type { Host } from "../base/host.ts";
import { shellLine } from "../base/shell-line.ts";
import { isTerminal, prompt } from "../base/terminal.ts";
import type { Language } from "../config/languages.ts";
import { findProjectFile } from "../config/project-file.ts";
import { NotRunnable } from "./detect/detected.ts";
import { hasDotnetFile } from "./detect/dotnet.ts";
import { Folder } from "./detect/folder.ts";
import { findProject } from "./detect/index.ts";
import { type Member, serversBelow } from "./detect/members.ts";
import { isSdk } from "./detect/transports.ts";

const label = ({ name, language, onlyHttp }: Member) =>
  [name, language, onlyHttp && "only HTTP"].filter(Boolean).join(", ");

/** The folder to set up: `dir`, or at the root of a monorepo the folder of one of its servers. */
export async function chooseServer(
  dir: string,
  { language, yes }: { language?: Language | undefined; yes?: boolean },
  host: Host,
): Promise<string> {
  if (findProjectFile(dir)) return dir;
  const folder = new Folder(dir, host.env);
  const found = findProject(folder, language);
  const detected = !(found instanceof NotRunnable);
  // A .NET project is found in subfolders even with no solution at the top, where it may be one server of many.
  if (detected && (found.language !== "dotnet" || hasDotnetFile(folder))) return dir;
  const servers = serversBelow(folder, language);
  const [only] = servers;
  if (!only || (servers.length === 1 && (detected || isSdk(folder)))) return dir;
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
