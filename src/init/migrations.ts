/** Config files that an earlier release wrote, read as today's `init` would write them. */

import type { ProjectFile } from "../config/file-schema.ts";
import { upgradeMavenCommands } from "./detect/jvm.ts";

/** 2.0's `init` ended every watch list with this, to stand for whatever a server might read. */
const ANY_DATA_FILE = "**/*.{json,jsonc,yaml,yml,toml,xml,md,txt,csv,sql,html,graphql,proto}";
const HIDDEN_FILES = "./.*";

/** 2.0's watch lists stood for the whole project, so they must neither limit watching nor count as the user's paths. */
export function migrate(file: ProjectFile): ProjectFile {
  const { default_paths: paths = [], extra_paths: extra = [], ignore, ...watch } = file.watch ?? {};
  const end = paths.indexOf(ANY_DATA_FILE);
  if (end < 0) return file;
  const named = paths.filter((path, at) => at > end || !(path === "src" || path.startsWith("**/")));
  const words = ({ command = "", args = [] }: ProjectFile["run"] = {}) => [command, ...args];
  const args =
    file.build?.args && upgradeMavenCommands({ build: words(file.build), run: words(file.run) }).build.slice(1);
  return {
    ...file,
    build: { linked: true, ...file.build, args },
    watch: { ...watch, extra_paths: [...named, ...extra], ignore: ignore?.filter((glob) => glob !== HIDDEN_FILES) },
  };
}
