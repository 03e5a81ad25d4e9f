import { homedir } from "node:os";
import { basename, dirname, resolve, sep } from "node:path";
import { Failure } from "../base/failure.ts";
import type { JsonObject } from "../base/record.ts";
import { expandHome, type VariableSyntax } from "./clients.ts";
import { readTextFile } from "./read-text.ts";

const REFERENCES: Record<VariableSyntax, RegExp | undefined> = {
  braces: /\$\{[^{}]*\}/g,
  shell: /\$\{[^{}]*\}|\$[A-Za-z_]\w*/g,
  opencode: /\{(?:env|file):[^{}]+\}/g,
  none: undefined,
};
const ENVIRONMENT_VARIABLE = /^(?:env:([^:]+)|([A-Za-z_]\w*))(?::-(.*))?$/s;
const PREFIXED = /^(input|file|command|config|workspaceFolder):(?!-)(.*)$/s;

/** A setting of a server's entry, with what is needed from its file to expand its variables. */
interface Setting {
  path: string;
  workspace: string;
  syntax: VariableSyntax;
  /** VS Code's definitions of what it asks the user for. */
  inputs: JsonObject[];
  env: NodeJS.ProcessEnv;
  /** The entry and its key, for an error. */
  where: string;
  key: string;
}

export class MissingInput extends Failure {
  constructor(
    use: string,
    readonly input: { variable: string; question: string; secret: boolean },
  ) {
    super(`${use}, which has no value.`, {
      remedy: `Set ${input.variable} in the environment, or run this on a terminal.`,
    });
  }
}

export function requireVariable(name: string, env: NodeJS.ProcessEnv, use: string): string {
  const value = env[name];
  if (value !== undefined) return value;
  throw new Failure(`${use}, and ${name} is not set.`, { remedy: `Set ${name} in the environment.` });
}

/** An input is read from INPUT_<ID>. If it is the whole value of `env.NAME`, NAME is tried first. */
function inputValue(id: string, isWhole: boolean, { inputs, env, key }: Setting, use: string): string {
  const byId = `INPUT_${id.toUpperCase().replace(/\W/g, "_")}`;
  const variable = isWhole && key.startsWith("env.") ? key.slice("env.".length) : byId;
  const input = inputs.find((each) => each.id === id) ?? {};
  const value = env[variable] ?? env[byId] ?? input.default;
  if (value !== undefined) return String(value);
  throw new MissingInput(use, { variable, question: String(input.description ?? id), secret: input.password === true });
}

/** Expands the variables in one setting, as the client that owns the file would. */
export function expandVariables(text: string, setting: Setting): string {
  const { path, workspace, syntax, where, key } = setting;
  const pattern = REFERENCES[syntax];
  if (!pattern) return text;
  const predefined = new Map([
    ["workspaceFolder", workspace],
    ["workspaceRoot", workspace],
    ["workspacePath", workspace],
    ["workspaceFolderBasename", basename(workspace)],
    ["extensionPath", dirname(path)],
    ["userHome", homedir()],
    ["pathSeparator", sep],
    ["/", sep],
  ]);
  const env: NodeJS.ProcessEnv = { CLAUDE_PROJECT_DIR: workspace, CLAUDE_PLUGIN_ROOT: workspace, ...setting.env };
  return text.replace(pattern, (reference) => {
    const inner = reference.replace(/^\$?\{?|\}$/g, "");
    const use = `${where}: ${key} uses ${reference}`;
    const known = predefined.get(inner);
    if (known !== undefined) return known;
    const [, kind, subject = ""] = PREFIXED.exec(inner) ?? [];
    if (kind === "input") return inputValue(subject, reference === text, setting, use);
    if (kind === "file") return readTextFile(resolve(dirname(path), expandHome(subject))).trim();
    if (kind) {
      throw new Failure(`${use}, which only the editor can fill in.`, {
        remedy: `Write \${env:NAME} there and set NAME, or give the server's command or --url directly.`,
      });
    }
    const [, prefixed, bare, fallback] = ENVIRONMENT_VARIABLE.exec(inner) ?? [];
    const name = prefixed ?? bare;
    // Other forms, such as ${1} or ${file%.*}, are meant for a shell.
    if (name === undefined) return reference;
    if (fallback !== undefined) return env[name] || fallback;
    // A bare $word among other text may be meant for a shell too, or be part of a password, which an error must not show.
    return reference.endsWith("}") || reference === text ? requireVariable(name, env, use) : (env[name] ?? reference);
  });
}
