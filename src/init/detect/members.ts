/** The servers in the folders below a monorepo's root. */

import { join, posix } from "node:path";
import { attempt } from "../../base/attempt.ts";
import type { Language } from "../../config/languages.ts";
import type { Detected } from "./detected.ts";
import { Folder } from "./folder.ts";
import { detectProject, speaksOnlyHttp } from "./index.ts";
import { servesMcp, sourceFiles } from "./transports.ts";

const MANIFEST =
  /^(package\.json|deno\.jsonc?|pyproject\.toml|requirements\.txt|go\.mod|Cargo\.toml|pom\.xml|build\.gradle(\.kts)?|.*\.(cs|fs|vb)proj)$/;

export interface Member {
  /** Relative to the root. */
  path: string;
  detected: Detected;
  onlyHttp: boolean;
}

/** A .NET project is found in subfolders even with no solution at the top, where it may be one server of many. */
export function isOwnProgram(dir: string, env: NodeJS.ProcessEnv, { language }: Detected): boolean {
  return language !== "dotnet" || new Folder(dir, env).files(/\.(slnx?|(cs|fs|vb)proj)$/).length > 0;
}

export function serversBelow(root: string, env: NodeJS.ProcessEnv, language?: Language): Member[] {
  const paths = new Set(new Folder(root, env).files(MANIFEST, 3).map(posix.dirname));
  paths.delete(".");
  const runnable = [...paths].flatMap((path) => {
    const folder = new Folder(join(root, path), env);
    const detected = attempt(() => detectProject(folder.dir, env, language));
    return detected ? [{ path, folder, detected, onlyHttp: speaksOnlyHttp(folder, detected) }] : [];
  });
  const servers = runnable.filter(({ folder, detected }) => servesMcp(folder, sourceFiles(folder, detected.language)));
  // If no known framework was found, guess by name.
  return servers.length > 0
    ? servers
    : runnable.filter(({ path, detected }) => /mcp|server/i.test(`${path} ${detected.name}`));
}
