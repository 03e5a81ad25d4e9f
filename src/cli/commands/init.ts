import { existsSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { Failure, messageOf } from "../../base/failure.ts";
import { selfCommand } from "../../base/self.ts";
import { requireDirectory } from "../../child/command.ts";
import { type Detected, detectProject } from "../../config/detect/index.ts";
import { LANGUAGES } from "../../config/languages.ts";
import { choice, toggle } from "../../config/option.ts";
import { CLIENTS, clientEntry, serverName } from "../../init/clients.ts";
import { configText } from "../../init/config-text.ts";
import { confirm, onTerminal } from "../../init/confirm.ts";
import { notesOn } from "../../init/notes.ts";
import { shellLine } from "../../init/shell-line.ts";
import { command } from "../command.ts";

const findings = ({ summary, build, run }: Detected) =>
  `Found ${summary}.\n  Build: ${build ? shellLine(build) : "(none)"}\n  Run:   ${shellLine(run)}\n`;

function save(path: string, text: string, overwrite: boolean): void {
  try {
    writeFileSync(path, text, { flag: overwrite ? "w" : "wx" });
  } catch (error) {
    throw new Failure(`Cannot write ${path}: ${messageOf(error)}`);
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
    client: choice({ choices: CLIENTS, default: undefined, description: "Print the entry in this client's form" }),
  },
  positionals: [{ name: "dir", description: "The project's folder; the current one by default", optional: true }],
  examples: ["reloaderoo init", "reloaderoo init ~/code/weather --yes --client claude-code"],
  async run({ options, positionals, host }) {
    const { env, stdout, stderr } = host;
    const dir = requireDirectory(resolve(positionals[0] ?? "."));
    const path = join(dir, "reloaderoo.toml");
    if (existsSync(path) && !options.force) throw new Failure(`${path} already exists. Add --force to overwrite it.`);

    const detected = detectProject(dir, env, options.language);
    stderr.write(findings(detected));
    for (const note of notesOn(detected, dir, env)) stderr.write(`Note: ${note}\n`);

    if (!options.yes) {
      if (onTerminal(host)) {
        if (!(await confirm(`${existsSync(path) ? "Overwrite" : "Write"} ${path}?`, host))) {
          stderr.write("Nothing was written. For another language, add --language.\n");
          return 1;
        }
      } else if (!options.language) {
        throw new Failure("There is no terminal to confirm this on. Add --yes to accept it, or name a --language.");
      }
    }
    save(path, configText(detected), options.force);

    const [program = "", ...args] = [...selfCommand(), "dev", dir];
    const entry = clientEntry(options.client, { name: serverName(dir), command: program, args, path: env.PATH });
    // The entry is alone on stdout, so that it can be piped.
    stderr.write(`Wrote ${path}\n\n${entry.instruction}\n\n`);
    stdout.write(`${entry.text}\n`);
    return 0;
  },
});
