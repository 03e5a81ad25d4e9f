import { existsSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { Failure } from "../base/failure.ts";
import { requireDirectory } from "../child/command.ts";
import { readDataFile } from "../config/data-file.ts";
import { asStrings, PROXY_KEYS, type ProjectFile, projectFileSchema, tomlKey } from "../config/file-schema.ts";
import { type Preset, SYNF_PRESETS } from "../config/languages.ts";
import type { Project } from "../config/plan.ts";
import { configFilesIn, findProjectFile } from "../config/project-file.ts";
import { unknownKeys, validate } from "../config/validate.ts";
import type { Detected } from "../init/detect/detected.ts";
import { detectProject, detectServer } from "../init/detect/index.ts";
import { migrate } from "../init/migrations.ts";

/** The command and its arguments fall back separately, as they do in synf. */
function words(section: ProjectFile["run"], [program, ...args]: string[] = []): string[] | undefined {
  const command = section?.command ?? program;
  return command ? [command, ...(section?.args ?? args)] : undefined;
}

function presetFor(
  { language, run }: ProjectFile,
  dir: string,
  env: NodeJS.ProcessEnv,
): Preset & Partial<Pick<Detected, "ignore" | "cwd" | "env" | "http">> {
  const bare = { build: undefined, run: [], watch: [] };
  try {
    if (!language && run) return bare;
    const preset = language && SYNF_PRESETS[language];
    if (preset) return preset;
    // A file that says how the server runs has chosen its transport.
    if (!run?.command && !run?.args && !run?.url) return detectServer(dir, env, { language });
    return detectProject(dir, env, { language, transport: run.url ? "http" : undefined });
  } catch (error) {
    if (run?.command || run?.url) return bare;
    throw error;
  }
}

function fromFile(path: string, dir: string, env: NodeJS.ProcessEnv): Project {
  const content = readDataFile(path);
  const file = migrate(validate(projectFileSchema, content, path));
  const preset = presetFor(file, dir, env);
  const run = words(file.run, preset.run) ?? (file.run?.url ? [] : undefined);
  const warnings = unknownKeys(projectFileSchema, content);
  if (!run) throw new Failure([`${path}: set language, or command under [run].`, ...warnings].join(" "));
  const isSynf = basename(path) === "synf.toml";
  const synfPreset = file.language && SYNF_PRESETS[file.language];
  const onlyPaths = file.watch?.default_paths ?? (isSynf ? synfPreset?.watch : undefined);
  const namedPaths = onlyPaths ?? (synfPreset ? [] : preset.watch);
  // These belong to the detected arguments, and not to any that the file names.
  const detectedRun = file.run?.args ? undefined : preset;
  const settings = Object.entries({
    ...Object.fromEntries(PROXY_KEYS.map((name) => [name, file.proxy?.[tomlKey(name)]])),
    logFile: file.proxy?.log_file && resolve(dir, file.proxy.log_file as string),
    name: file.name,
    url: file.run?.url ?? preset.http?.url,
    listen: file.proxy?.listen?.toString(),
    hooks: file.hooks,
    warm: file.warm,
    warmSkip: file.warm_skip,
    envFile: file.env_files,
    buildTimeout: file.build?.timeout,
    watch: [...namedPaths, ...(file.watch?.extra_paths ?? [])],
    ignore: file.watch?.ignore ?? preset.ignore,
    poll: file.watch?.poll,
  });
  return {
    dir,
    run,
    cwd: file.run?.cwd ?? detectedRun?.cwd,
    build: words(file.build, preset.build),
    buildsLinks: file.build?.linked ?? false,
    residentCompiler: file.build?.resident,
    watchesAll: !onlyPaths,
    env: { ...detectedRun?.env, ...asStrings(file.env) },
    settings: Object.fromEntries(settings.filter(([, value]) => value !== undefined)),
    hasProcesses: Object.keys(file.processes ?? {}).length > 0,
    resubscribe: file.resend_resource_subscriptions ?? !isSynf,
    notes: warnings.map((warning) => ({ level: "warning", text: `${path}: ${warning}` })),
  };
}

function detected(dir: string, env: NodeJS.ProcessEnv): Project {
  const { run, cwd, env: variables, build, http, watch, ignore, summary } = detectServer(dir, env);
  const address = http ? `, at ${http.url} (${http.basis})` : "";
  const text = `No reloaderoo.toml here, so using what \`reloaderoo init\` would write: ${summary}${address}`;
  return {
    dir,
    run,
    cwd,
    env: variables,
    build,
    buildsLinks: true,
    watchesAll: true,
    settings: { watch, ignore, ...(http && { url: http.url }) },
    notes: [{ level: "info", text }],
  };
}

/** The project in `dir`: from its config file, or else as detected. */
export function loadProject(dir: string, env: NodeJS.ProcessEnv): Project {
  const path = findProjectFile(requireDirectory(dir));
  const project = path ? fromFile(path, dir, env) : detected(dir, env);
  const hasProcesses = project.hasProcesses || existsSync(join(dir, "rewatch.config.json"));
  return { ...project, hasProcesses, configFiles: configFilesIn(dir) };
}
