import { existsSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { attempt } from "../base/attempt.ts";
import { Failure } from "../base/failure.ts";
import type { Host } from "../base/host.ts";
import { selfCommand } from "../base/self.ts";
import { shellLine } from "../base/shell-line.ts";
import { isTerminal, prompt } from "../base/terminal.ts";
import { writeFileAtomically } from "../base/write-file.ts";
import { requireDirectory } from "../child/command.ts";
import { CLIENT_NAMES, CLIENTS, type ClientName, clientFile } from "../config/clients.ts";
import type { Language } from "../config/languages.ts";
import { LISTEN_TOKEN_VARIABLE } from "../config/proxy-options.ts";
import { chooseServer } from "./choose-server.ts";
import { commonEntry, printedEntry, type ServerEntry, serverName } from "./clients.ts";
import { configText } from "./config-text.ts";
import type { Detected, Transport } from "./detect/detected.ts";
import { detectServer } from "./detect/index.ts";
import { endpointAt, listenIn, withListen } from "./listen.ts";
import { mergeEntry } from "./merge-entry.ts";
import { notesOn } from "./notes.ts";

interface InitOptions {
  yes: boolean;
  language: Language | undefined;
  transport: Transport | undefined;
  listen: string | undefined;
  force: boolean;
  client: ClientName | undefined;
  write: boolean;
  name: string | undefined;
}

/** Shows what is detected, and tells whether the user accepts it. */
async function confirmDetected(detected: Detected, path: string, options: InitOptions, host: Host) {
  const { summary, build, run, http } = detected;
  host.stderr.write(`Found ${summary}.\n  Build: ${build ? shellLine(build) : "(none)"}\n  Run:   ${shellLine(run)}\n`);
  if (http) host.stderr.write(`  URL:   ${http.url} (${http.basis})\n`);
  for (const note of notesOn(detected, dirname(path), host.env)) host.stderr.write(`Note: ${note}\n`);
  if (options.yes) return true;
  const question = `${existsSync(path) ? "Overwrite" : "Write"} ${path}? [Y/n]`;
  if (isTerminal(host.stdin)) return (await prompt(question, { type: "confirm" }, host)) === true;
  if (options.language) return true;
  throw new Failure("There is no terminal to confirm this on. Add --yes to accept it, or name a --language.");
}

/** A client does not start a server that it knows by a URL. */
function howToStart({ endpoint, dir }: ServerEntry): string {
  if (!endpoint) return "";
  const token = endpoint.needsToken
    ? `Set ${LISTEN_TOKEN_VARIABLE} to the same secret there and for the client.\n`
    : "";
  return `Run \`${shellLine(["reloaderoo", "dev", dir])}\` in a terminal, and leave it running for the client.\n${token}`;
}

/** Writes `reloaderoo.toml`, then prints or writes the client's entry. Gives the exit code. */
export async function initProject(folder: string, options: InitOptions, host: Host): Promise<number> {
  const { env, stdout, stderr } = host;
  const client = options.client && CLIENTS[options.client];
  if (options.write && !client) throw new Failure(`--write needs --client, one of ${CLIENT_NAMES.join(", ")}`);
  const dir = await chooseServer(requireDirectory(resolve(folder)), options, host);
  const path = join(dir, "reloaderoo.toml");
  const keep = existsSync(path) && !options.force;
  if (keep && options.transport)
    throw new Failure(`${path} already exists. --transport needs --force to overwrite it.`);
  if (keep && !client && !options.listen) {
    throw new Failure(`${path} already exists. Add --force to overwrite it, or --client for a client's entry alone.`);
  }

  const kept = keep ? listenIn(path) : undefined;
  const listen = options.listen ?? kept;
  const endpoint = listen === undefined ? undefined : endpointAt(listen, env);
  const detect = () => detectServer(dir, env, options);
  const detected = keep ? undefined : detect();
  if (detected && !(await confirmDetected(detected, path, options, host))) {
    stderr.write("Nothing was written. For another language, add --language.\n");
    return 1;
  }

  // A project that has its config file already need not be one that can be detected.
  const name = options.name ?? serverName((detected ?? attempt(detect))?.name ?? basename(dir));
  const server = { name, self: selfCommand(), dir, path: env.PATH, endpoint };
  const file = client ? clientFile(client, dir, env) : "";
  // Before the first write, so that a refusal leaves everything as it was.
  const merged = client && options.write && mergeEntry(client, server, file);
  const printed = client ? printedEntry(client, server, file) : commonEntry(server);
  const text = detected ? configText(detected, listen) : listen && listen !== kept && withListen(path, listen);
  if (text) writeFileAtomically(path, text);
  stderr.write(`${detected ? "Wrote" : text ? "Set listen in" : "Kept"} ${path}\n${howToStart(server)}`);

  if (options.write) {
    if (merged) writeFileAtomically(file, merged);
    stderr.write(merged ? `Wrote the server "${name}" to ${file}\n` : `${file} has the server "${name}" already\n`);
    return 0;
  }
  const place = client
    ? `${file}, or let --write do it`
    : `your client's MCP settings (--client gives the form for ${CLIENT_NAMES.join(", ")})`;
  stderr.write(`\n${client?.addCommand ? "Run this" : `Add this to ${place}`}:\n\n`);
  // The entry is alone on stdout, so that it can be piped.
  stdout.write(`${printed}\n`);
  return 0;
}
