import { existsSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import * as v from "valibot";
import { Failure } from "../../base/failure.ts";
import type { Host } from "../../base/host.ts";
import { selfCommand } from "../../base/self.ts";
import { isTerminal, prompt } from "../../base/terminal.ts";
import { writeFileAtomically } from "../../base/write-file.ts";
import { requireDirectory } from "../../child/command.ts";
import { CLIENT_NAMES, CLIENTS, clientFile } from "../../config/clients.ts";
import { LANGUAGES } from "../../config/languages.ts";
import { choice, text, toggle } from "../../config/option.ts";
import { chooseServer } from "../../init/choose-server.ts";
import { commonEntry, printedEntry, serverName } from "../../init/clients.ts";
import { configText } from "../../init/config-text.ts";
import { type Detected, detectServer } from "../../init/detect/index.ts";
import { mergeEntry } from "../../init/merge-entry.ts";
import { notesOn } from "../../init/notes.ts";
import { shellLine } from "../../init/shell-line.ts";
import { command } from "../command.ts";

const findings = ({ summary, build, run }: Detected) =>
  `Found ${summary}.\n  Build: ${build ? shellLine(build) : "(none)"}\n  Run:   ${shellLine(run)}\n`;

/** Shows what is detected, and tells whether the user accepts it. */
async function accepted(detected: Detected, path: string, options: { yes: boolean; language?: string }, host: Host) {
  host.stderr.write(findings(detected));
  for (const note of notesOn(detected, dirname(path), host.env)) host.stderr.write(`Note: ${note}\n`);
  if (options.yes) return true;
  const question = `${existsSync(path) ? "Overwrite" : "Write"} ${path}? [Y/n]`;
  if (isTerminal(host.stdin)) return (await prompt(question, { type: "confirm" }, host)) === true;
  if (options.language) return true;
  throw new Failure("There is no terminal to confirm this on. Add --yes to accept it, or name a --language.");
}

/** A project that has its config file already need not be one that can be detected. */
function packageName(detect: () => Detected): string | undefined {
  try {
    return detect().name;
  } catch (error) {
    if (error instanceof Failure) return undefined;
    throw error;
  }
}

export const init = command({
  meta: { description: "Detect the project, write reloaderoo.toml and print the entry for your client" },
  options: {
    yes: toggle({ short: "y", description: "Accept what is detected without asking" }),
    language: {
      ...choice({ choices: LANGUAGES, default: undefined, description: "Look only for a project in this language" }),
      fromText: (text: string) => text.toLowerCase().replace(/^go$/, "golang"),
    },
    force: toggle({ description: "Overwrite an existing reloaderoo.toml" }),
    client: choice({ choices: CLIENT_NAMES, default: undefined, description: "Print the entry in this client's form" }),
    write: toggle({ description: "Add the entry to the client's own file instead of printing it" }),
    name: text({
      hint: "name",
      schema: v.pipe(v.string(), v.regex(/^\w[\w-]*$/, "must be letters, digits, _ and -, and not start with -")),
      description: "The entry's name; the package's or else the folder's by default",
    }),
  },
  positionals: [{ name: "dir", description: "The project's folder; the current one by default", optional: true }],
  examples: ["reloaderoo init", "reloaderoo init ~/code/weather --yes --client codex --write"],
  async run({ options, positionals, host }) {
    const { env, stdout, stderr } = host;
    const client = options.client && CLIENTS[options.client];
    if (options.write && !client) throw new Failure(`--write needs --client, one of ${CLIENT_NAMES.join(", ")}`);
    const dir = await chooseServer(requireDirectory(resolve(positionals[0] ?? ".")), options, host);
    const path = join(dir, "reloaderoo.toml");
    const keep = existsSync(path) && !options.force;
    if (keep && !client) {
      throw new Failure(`${path} already exists. Add --force to overwrite it, or --client for a client's entry alone.`);
    }

    const detect = () => detectServer(dir, env, options.language);
    const detected = keep ? undefined : detect();
    if (detected && !(await accepted(detected, path, options, host))) {
      stderr.write("Nothing was written. For another language, add --language.\n");
      return 1;
    }

    const name = options.name ?? serverName((detected ? detected.name : packageName(detect)) ?? basename(dir));
    const server = { name, self: selfCommand(), dir, path: env.PATH };
    // Before the first write, so that a refusal leaves everything as it was.
    const merged = client && options.write && mergeEntry(client, server, clientFile(client, dir, env));
    if (detected) writeFileAtomically(path, configText(detected));
    stderr.write(`${detected ? "Wrote" : "Kept"} ${path}\n`);

    if (client && options.write) {
      const file = clientFile(client, dir, env);
      if (merged) writeFileAtomically(file, merged);
      stderr.write(merged ? `Wrote the server "${name}" to ${file}\n` : `${file} has the server "${name}" already\n`);
      return 0;
    }
    const entry = client ? printedEntry(client, server, clientFile(client, dir, env)) : commonEntry(server);
    // The entry is alone on stdout, so that it can be piped.
    stderr.write(`\n${entry.instruction}\n\n`);
    stdout.write(`${entry.text}\n`);
    return 0;
  },
});
