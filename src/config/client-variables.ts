import { homedir } from "node:os";
import { basename, sep } from "node:path";
import { Failure } from "../base/failure.ts";

const REFERENCE = /\$\{([^{}]*)\}/g;
const ENVIRONMENT_VARIABLE = /^(?:env:([^:]+)|([A-Za-z_]\w*))(?::-(.*))?$/s;
const EDITOR_ONLY = /^(input|command|config|workspaceFolder):(?!-)/;

export interface VariableScope {
  workspace: string;
  env: NodeJS.ProcessEnv;
}

/** Fills in the variables of Claude Code, VS Code and Cursor. `where` names the setting in an error. */
export function expandVariables(text: string, where: string, { workspace, env }: VariableScope): string {
  const predefined = new Map([
    ["workspaceFolder", workspace],
    ["workspaceRoot", workspace],
    ["workspaceFolderBasename", basename(workspace)],
    ["userHome", homedir()],
    ["pathSeparator", sep],
    ["/", sep],
  ]);
  return text.replace(REFERENCE, (reference, inner: string) => {
    const known = predefined.get(inner);
    if (known !== undefined) return known;
    if (EDITOR_ONLY.test(inner)) {
      throw new Failure(`${where} uses ${reference}, which only the editor can fill in.`, {
        remedy: `Write \${env:NAME} there and set NAME, or give the server's command or --url directly.`,
      });
    }
    const [, prefixed, bare, fallback] = ENVIRONMENT_VARIABLE.exec(inner) ?? [];
    const name = prefixed ?? bare;
    // Other forms, such as ${1} or ${file%.*}, are meant for a shell.
    if (name === undefined) return reference;
    const value = env[name] ?? (name === "CLAUDE_PROJECT_DIR" ? workspace : undefined);
    if (fallback !== undefined) return value || fallback;
    if (value !== undefined) return value;
    throw new Failure(`${where} uses ${reference}, and ${name} is not set.`, {
      remedy: `Set ${name} in the environment.`,
    });
  });
}
