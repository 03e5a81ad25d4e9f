/** Config files that an earlier release wrote, read as today's `init` would write them. */

import type { ProjectFile } from "../config/file-schema.ts";

/** 2.0's `init` ended every watch list with this, to stand for whatever a server might read. */
const ANY_DATA_FILE = "**/*.{json,jsonc,yaml,yml,toml,xml,md,txt,csv,sql,html,graphql,proto}";
const HIDDEN_FILES = "./.*";
const MAVEN_BUILD =
  /^(mvn|\.\/mvnw(\.cmd)?) --quiet --batch-mode compile dependency:copy-dependencies -DincludeScope=runtime$/;
const MAVEN_RUN = /^-cp target\/classes[:;]target\/dependency\/\*( |$)/;

/** 2.0's Maven build gains `clean`, unless the user has changed it or the class path. */
function buildArguments({ build: { command, args } = {}, run }: ProjectFile): string[] | undefined {
  const isOld = MAVEN_BUILD.test(`${command} ${args?.join(" ")}`) && MAVEN_RUN.test(run?.args?.join(" ") ?? "");
  return args?.flatMap((word) => (isOld && word === "compile" ? ["clean", word] : word));
}

/** 2.0's watch lists stood for the whole project, so they must neither limit watching nor count as the user's paths. */
export function migrate(file: ProjectFile): ProjectFile {
  const { default_paths: paths = [], extra_paths: extra = [], ignore, ...watch } = file.watch ?? {};
  const end = paths.indexOf(ANY_DATA_FILE);
  if (end < 0) return file;
  const named = paths.filter((path, at) => at > end || !(path === "src" || path.startsWith("**/")));
  return {
    ...file,
    build: { linked: true, ...file.build, args: buildArguments(file) },
    watch: { ...watch, extra_paths: [...named, ...extra], ignore: ignore?.filter((glob) => glob !== HIDDEN_FILES) },
  };
}
