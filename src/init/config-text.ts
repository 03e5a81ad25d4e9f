import { stringify } from "smol-toml";
import { PROXY_KEYS, tomlKey } from "../config/file-schema.ts";
import { proxyOptions } from "../config/proxy-options.ts";
import type { Detected, HttpAddress } from "./detect/detected.ts";
import { listenValue } from "./listen.ts";

const line = (key: string, value: unknown) => stringify({ [key]: value }).trimEnd();

const suggestion = (key: string, value: unknown, description: string) => `# ${line(key, value)}  # ${description}`;

/** Both keys are written, since one that is left out falls back to the language's default. */
const commandLines = ([command = "", ...args]: string[] = []) => [line("command", command), line("args", args)];

const proxyLines = (listen: string | undefined) =>
  PROXY_KEYS.map((name) => {
    if (name === "listen" && listen) return line(name, listenValue(listen));
    const { default: value = name === "listen" ? 3000 : "reloaderoo.log", description, hint } = proxyOptions[name];
    const unit = hint === "ms" || hint === "MiB" ? `, in ${hint}` : "";
    return suggestion(tomlKey(name), value, `${description.split(". ")[0]}${unit}`);
  });

const urlLines = ({ url, basis }: HttpAddress) => [
  `# Read from the source: ${basis}.`,
  "# If that is wrong, mend it here. {port} is a free port, and is filled in here, in args and under [env].",
  line("url", url),
];

/** The text of `reloaderoo.toml`. It holds no absolute path, so that it can be committed. */
export function configText(detected: Detected, listen: string | undefined): string {
  const { language, build, run, cwd, env = {}, http, watch, ignore } = detected;
  const { name, envFile, buildTimeout, poll } = proxyOptions;
  return [
    "# Read by `reloaderoo dev`. Paths are relative to this folder, and commands run without a shell.",
    "",
    line("language", language),
    suggestion("name", "dev", name.description),
    suggestion("hooks", true, proxyOptions.hooks.description),
    suggestion("warm", false, proxyOptions.warm.description),
    suggestion("env_files", [".env"], envFile.description),
    suggestion("resend_resource_subscriptions", true, "Subscribe each new server to the client's resources"),
    "",
    "[env]",
    ...Object.entries(env).map(([variable, value]) => line(variable, value)),
    ...("LOG_LEVEL" in env ? [] : [`# ${line("LOG_LEVEL", "debug")}`]),
    "",
    "[build]",
    '# Runs before the first start and on every reload. command = "" means no build.',
    ...commandLines(build),
    `${line("linked", true)}  # First run the build script of each linked package`,
    suggestion("timeout", buildTimeout.default, `${buildTimeout.description}, in ms`),
    "",
    "[run]",
    ...(http ? [] : ["# Nothing but MCP messages may reach its stdout."]),
    ...commandLines(run),
    ...(http ? urlLines(http) : []),
    ...(cwd ? [line("cwd", cwd)] : []),
    "",
    "[watch]",
    "# The project and its linked packages are watched. `reloaderoo dev --dry-run` shows what each file does.",
    watch.length > 0
      ? line("extra_paths", watch)
      : suggestion("extra_paths", ["prompts"], "A change there always reloads"),
    line("ignore", ignore),
    suggestion("poll", poll.default, poll.description),
    "",
    "[proxy]",
    ...proxyLines(listen),
    "",
  ].join("\n");
}
