import { resolve } from "node:path";
import { Failure } from "../base/failure.ts";
import { DISTINCTIVE_LENGTH, isSecretName } from "../base/secrets.ts";
import { commandOf, locateProgram, requireDirectory } from "../child/command.ts";
import { defaultsOf } from "../config/option.ts";
import type { Plan, Project } from "../config/plan.ts";
import { isExternal, PORT_MARK } from "../config/plan.ts";
import { type ProxyValues, proxyOptions } from "../config/proxy-options.ts";

/** Flags and variables go over the file's settings, except that lists add to them. */
function combine(fromFile: Partial<ProxyValues>, given: Partial<ProxyValues>): ProxyValues {
  const options = { ...defaultsOf(proxyOptions), ...fromFile, ...given };
  // Whoever shortens the wait for a server, and sets no other for the handshake, means this one too.
  if (fromFile.handshakeTimeout === undefined && given.handshakeTimeout === undefined)
    options.handshakeTimeout = Math.min(options.handshakeTimeout, options.restartTimeout);
  for (const key of ["watch", "ignore", "envFile", "warmSkip", "allowOrigin", "allowHost"] as const)
    options[key] = [...(fromFile[key] ?? []), ...(given[key] ?? [])];
  return options;
}

function addressOf({ run }: Project, { url, header }: ProxyValues, given: Partial<ProxyValues>) {
  if (!url && header.length > 0) throw new Failure("--header needs a server with a URL");
  if (run.length === 0 && url?.includes(PORT_MARK))
    throw new Failure(`${PORT_MARK} in the URL needs a command that starts the server on that port.`);
  if (run.length === 0 && given.watch)
    throw new Failure(
      "--watch needs the server's command: reloaderoo cannot tell when a server that it does not run is current.",
    );
  return url ? { url, headers: header } : undefined;
}

/** The values of variables with a secret's name, and the passwords in URLs. */
export const inheritedSecrets = (env: NodeJS.ProcessEnv): string[] =>
  Object.entries(env)
    .flatMap(([name, value = ""]) => (isSecretName(name) ? value : (/:\/\/[^:/@]*:([^@]+)@/.exec(value)?.[1] ?? [])))
    .filter(({ length }) => length >= DISTINCTIVE_LENGTH);

export async function planFor(
  project: Project,
  given: Partial<ProxyValues>,
  inherited: NodeJS.ProcessEnv,
): Promise<Plan> {
  const dir = requireDirectory(project.dir);
  const options = combine(project.settings ?? {}, given);
  const envFiles = options.envFile.map((path) => resolve(dir, path));
  const fromFiles = envFiles.length > 0 ? (await import("../config/env-files.ts")).readEnvFiles(envFiles) : {};
  const env = { ...fromFiles, ...inherited, ...project.env };
  const build = options.build
    ? { ...commandOf([options.build], dir, env), shell: true }
    : project.build && commandOf(project.build, dir, env);
  const server = commandOf(project.run, requireDirectory(resolve(dir, project.cwd ?? ".")), env);
  const address = addressOf(project, options, given);
  const isWatching =
    project.run.length > 0 &&
    (options.watch.length > 0 || project.configFiles !== undefined || project.watchesAll === true);
  // A spare needs a hook, so by default there is one only where the server has a hook anyway.
  if ((given.warm ?? project.settings?.warm) === undefined) options.warm = isWatching && options.hooks;
  const found = isWatching ? (await import("../init/links/index.ts")).linkedPackages({ ...server, cwd: dir }) : [];
  const links = project.buildsLinks ? found : found.map((link) => ({ ...link, build: undefined, outputs: [] }));
  const timeoutMs = options.buildTimeout;
  return {
    project,
    options,
    server,
    address,
    builds: [
      ...links.flatMap((link) =>
        link.build ? { command: commandOf(link.build, link.dir, env), timeoutMs, linked: true } : [],
      ),
      ...(build ? [{ command: build, timeoutMs }] : []),
    ],
    links,
    isWatching,
    envFiles,
    secrets: [
      // Masking the word `production` would only garble messages.
      ...[fromFiles, project.env ?? {}].flatMap(({ NODE_ENV: _, ...values }) => Object.values(values)),
      ...options.header.flatMap((header) =>
        isSecretName(header.split(":")[0] ?? "") ? header.split(/[:\s]+/).slice(1) : [],
      ),
      options.listenToken ?? "",
      ...inheritedSecrets(inherited),
    ].filter(({ length }) => length >= DISTINCTIVE_LENGTH),
  };
}

/** Fails at once if the server's program is missing, unless a build may be what creates it. */
export function requireProgram(plan: Plan): Plan {
  if (plan.builds.length === 0 && !isExternal(plan)) locateProgram(plan.server);
  return plan;
}
