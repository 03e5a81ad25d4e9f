import { Failure } from "../../base/failure.ts";
import type { Language } from "../../config/languages.ts";
import { type Detected, NotRunnable, type Transport } from "./detected.ts";
import { dotnet } from "./dotnet.ts";
import { Folder } from "./folder.ts";
import { go } from "./go.ts";
import { overHttp } from "./http.ts";
import { javascript } from "./javascript.ts";
import { jvm } from "./jvm.ts";
import { python } from "./python.ts";
import { ruby } from "./ruby.ts";
import { rust } from "./rust.ts";
import { isSdk, speaksOnlyHttp } from "./transports.ts";

const ECOSYSTEMS = [javascript, python, jvm, go, rust, dotnet, ruby];

/** A bare `build` would be ignored at any depth, and hide the source in `src/build`. */
const anchored = (pattern: string) => (pattern.includes("/") ? pattern : `./${pattern}`);

/** The program in `folder`, or why there is none. Reads files and starts nothing. */
export function findProject(folder: Folder, language?: Language): Detected | NotRunnable {
  if (!language && isSdk(folder))
    return new NotRunnable("it is an MCP SDK", "Name the folder of a server that uses it");
  const candidates = language
    ? ECOSYSTEMS.filter(({ languages }) => languages.includes(language))
    : [
        ...ECOSYSTEMS.filter((ecosystem) => ecosystem.hasManifest(folder)),
        ...ECOSYSTEMS.filter((ecosystem) => ecosystem.hasScript?.(folder)),
      ];
  // A package.json that only holds a formatter must not hide the Go module beside it.
  let firstFailure: NotRunnable | undefined;
  for (const ecosystem of candidates) {
    try {
      const { build, watch = [], ignore = [], ...found } = ecosystem.detect(folder);
      return { ...found, language: language ?? found.language, build, watch, ignore: ignore.map(anchored) };
    } catch (error) {
      if (!(error instanceof NotRunnable)) throw Failure.from(error);
      firstFailure ??= error;
    }
  }
  const manifests =
    "package.json, deno.json, pyproject.toml, go.mod, Cargo.toml, build.gradle, pom.xml, .csproj, Gemfile";
  return firstFailure ?? new NotRunnable(`it has no ${manifests} or server script`, "Name the project's folder");
}

interface Wanted {
  language?: Language | undefined;
  transport?: Transport | undefined;
}

/** How to build, run and watch the server in `dir`. */
export function detectProject(dir: string, env: NodeJS.ProcessEnv, { language, transport }: Wanted): Detected {
  const found = findProject(new Folder(dir, env, transport), language);
  if (!(found instanceof NotRunnable)) return found;
  throw new Failure(`Cannot tell how to run the server in ${dir}: ${found.message}.`, {
    remedy: `${found.fix}, or name the command in reloaderoo.toml:\n\n  [run]\n  command = "program"\n  args = ["argument"]`,
  });
}

/** As `detectProject`, for a server that is to be run as detected: over stdio, unless it has only HTTP. */
export function detectServer(dir: string, env: NodeJS.ProcessEnv, { language, transport }: Wanted = {}): Detected {
  if (transport !== "http") {
    const detected = detectProject(dir, env, { language, transport });
    if (!speaksOnlyHttp(new Folder(dir, env), detected)) return detected;
  }
  if (transport === "stdio") {
    throw new Failure(`The server in ${dir} speaks only HTTP, as far as its source shows.`, {
      remedy: "Leave out --transport stdio. If it does speak stdio, name the command under [run] in reloaderoo.toml.",
    });
  }
  return overHttp(new Folder(dir, env), detectProject(dir, env, { language, transport: "http" }));
}
