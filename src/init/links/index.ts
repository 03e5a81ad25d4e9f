import { attempt } from "../../base/attempt.ts";
import type { Command } from "../../child/command.ts";
import type { LinkedPackage } from "../../config/plan.ts";
import { realFolder } from "../files.ts";
import { cargoLinks } from "./cargo.ts";
import { dotnetLinks } from "./dotnet.ts";
import { goLinks } from "./go.ts";
import { javascriptLinks } from "./javascript.ts";
import { pythonLinks } from "./python.ts";

/**
 * The packages that the server's project uses from folders on disk, dependencies before their dependents.
 * It runs at every reload, when a manifest may be half saved, so it gives what it can find and never throws.
 */
export function linkedPackages(server: Command): LinkedPackage[] {
  const cwd = realFolder(server.cwd);
  if (!cwd) return [];
  const project = { ...server, cwd };
  const builtByToolchain = [pythonLinks, cargoLinks, goLinks, dotnetLinks]
    .flatMap((links) => attempt(() => links(project)) ?? [])
    .map((dir) => ({ dir, build: undefined, outputs: [] }));
  const all = [...(attempt(() => javascriptLinks(project)) ?? []), ...builtByToolchain];
  return all.filter(({ dir }, at) => dir !== cwd && all.findIndex((other) => other.dir === dir) === at);
}
