import * as v from "valibot";
import { CLIENT_NAMES } from "../../config/clients.ts";
import { LANGUAGES } from "../../config/languages.ts";
import { choice, text, toggle } from "../../config/option.ts";
import { proxyOptions } from "../../config/proxy-options.ts";
import { initProject } from "../../init/init.ts";
import { command } from "../command.ts";

export const init = command({
  meta: { description: "Detect the project, write reloaderoo.toml and print the entry for your client" },
  options: {
    yes: toggle({ short: "y", description: "Accept what is detected without asking" }),
    language: {
      ...choice({ choices: LANGUAGES, default: undefined, description: "Look only for a project in this language" }),
      fromText: (text: string) => text.toLowerCase().replace(/^go$/, "golang"),
    },
    transport: choice({
      choices: ["stdio", "http"],
      default: undefined,
      description: "What the server is to speak; stdio by default, unless it has only HTTP",
    }),
    listen: { ...proxyOptions.listen, description: "Have dev serve clients over HTTP, and give the entry its URL" },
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
  examples: [
    "reloaderoo init",
    "reloaderoo init ~/code/weather --yes --client codex --write",
    "reloaderoo init --transport http --listen 3000 --client cursor",
  ],
  run: ({ options, positionals: [dir = "."], host }) => initProject(dir, options, host),
});
