import { Failure } from "../../base/failure.ts";
import type { Language } from "../../config/languages.ts";
import { type Detected, NotRunnable } from "./detected.ts";
import { dotnet } from "./dotnet.ts";
import { Folder } from "./folder.ts";
import { go } from "./go.ts";
import { javascript } from "./javascript.ts";
import { jvm } from "./jvm.ts";
import { python } from "./python.ts";
import { rust } from "./rust.ts";
import { servesOnlyHttp, sourceFiles } from "./transports.ts";

const ECOSYSTEMS = [javascript, python, jvm, go, rust, dotnet];

/** A bare `build` would be ignored at any depth, and hide the source in `src/build`. */
const anchored = (pattern: string) => (pattern.includes("/") ? pattern : `./${pattern}`);

/** How to build, run and watch the server in `dir`. Reads files and starts nothing. */
export function detectProject(dir: string, env: NodeJS.ProcessEnv, language?: Language): Detected {
  const folder = new Folder(dir, env);
  const candidates = language
    ? ECOSYSTEMS.filter(({ languages }) => languages.includes(language))
    : [
        ...ECOSYSTEMS.filter((ecosystem) => ecosystem.hasManifest(folder)),
        ...ECOSYSTEMS.filter((ecosystem) => ecosystem.hasScript?.(folder)),
      ];
  // A package.json that only holds a formatter must not hide the Go module beside it.
  let firstFailure: Failure | undefined;
  for (const ecosystem of candidates) {
    try {
      const detected = ecosystem.detect(folder, language);
      return { ...detected, ignore: detected.ignore.map(anchored) };
    } catch (error) {
      if (!(error instanceof NotRunnable)) throw Failure.from(error);
      firstFailure ??= error;
    }
  }
  throw (
    firstFailure ??
    new NotRunnable(
      folder,
      "it has no package.json, deno.json, pyproject.toml, go.mod, Cargo.toml, build.gradle, pom.xml, .csproj or server script",
      "Name the project's folder",
    )
  );
}

export const speaksOnlyHttp = (folder: Folder, { entryFiles, language }: Detected): boolean =>
  servesOnlyHttp(folder, entryFiles ?? sourceFiles(folder, language));

/** As `detectProject`, for a server that is to be run as detected. It must speak stdio. */
export function detectServer(dir: string, env: NodeJS.ProcessEnv, language?: Language): Detected {
  const detected = detectProject(dir, env, language);
  const folder = new Folder(dir, env);
  if (!speaksOnlyHttp(folder, detected)) return detected;
  throw new Failure(`The server in ${folder.dir} speaks only HTTP, and \`reloaderoo dev\` needs stdio.`, {
    remedy:
      "Give it a stdio transport, or start it yourself and use `reloaderoo inspect --url`. " +
      "If it has one already, name the command under [run] in reloaderoo.toml.",
  });
}
