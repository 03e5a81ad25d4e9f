/** The servers in the folders below a monorepo's root. */

import { join, posix } from "node:path";
import { attempt } from "../../base/attempt.ts";
import type { Language } from "../../config/languages.ts";
import { type Detected, NotRunnable } from "./detected.ts";
import { Folder } from "./folder.ts";
import { findProject } from "./index.ts";
import { isSdk, servesMcp, speaksOnlyHttp } from "./transports.ts";

const MANIFEST =
  /^(package\.json|deno\.jsonc?|pyproject\.toml|requirements\.txt|Gemfile|go\.mod|Cargo\.toml|pom\.xml|build\.gradle(\.kts)?|.*\.(cs|fs|vb)proj)$/;

/** `path` is relative to the root. */
export type Member = Detected & { path: string; onlyHttp: boolean };

export function serversBelow(root: Folder, language?: Language): Member[] {
  // An SDK's own packages name every transport, and are no servers.
  const tops = isSdk(root) ? ["examples", "samples"] : ["."];
  const paths = new Set(tops.flatMap((top) => root.files(MANIFEST, 3, top)).map(posix.dirname));
  paths.delete(".");
  const runnable = [...paths].flatMap((path) => {
    const folder = new Folder(join(root.dir, path), root.env);
    const found = attempt(() => findProject(folder, language));
    if (!found || found instanceof NotRunnable) return [];
    return { ...found, path, onlyHttp: speaksOnlyHttp(folder, found), isServer: servesMcp(folder, found.language) };
  });
  const servers = runnable.filter(({ isServer }) => isServer);
  // If no known framework was found, guess by name.
  return servers.length > 0 ? servers : runnable.filter(({ path, name }) => /mcp|server/i.test(`${path} ${name}`));
}
