import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { Failure } from "../base/failure.ts";
import { asObject } from "../base/record.ts";
import { type Command, commandOf } from "../child/command.ts";
import { readDataFile } from "./data-file.ts";
import { asStrings, processesSchema, table } from "./file-schema.ts";
import { unknownKeys, validate } from "./validate.ts";

const FILE_NAMES = ["rewatch.config.json", "reloaderoo.toml"];
const fileSchema = table({ processes: processesSchema });

export interface ProcessConfig {
  command: Command;
  startupDelayMs: number | undefined;
  readyPattern: string | undefined;
  readyPort: number | undefined;
}

export interface ProcessesConfig {
  processes: Map<string, ProcessConfig>;
  warnings: string[];
}

function readFile(path: string, env: NodeJS.ProcessEnv, into: ProcessesConfig): void {
  const content = readDataFile(path);
  for (const [name, entry] of Object.entries(validate(fileSchema, content, path).processes ?? {})) {
    const cwd = resolve(dirname(path), entry.cwd ?? ".");
    // Python buffers its output to a pipe otherwise.
    const variables = { PYTHONUNBUFFERED: "1", ...env, ...asStrings(entry.env) };
    into.processes.set(name, {
      command: commandOf([entry.command, ...(entry.args ?? [])], cwd, variables),
      startupDelayMs: (entry.startupDelay ?? entry.startup_delay) || undefined,
      readyPattern: entry.readyPattern ?? entry.ready_pattern,
      readyPort: entry.readyPort ?? entry.ready_port,
    });
  }
  const ours = path.endsWith(".toml") ? { processes: asObject(content).processes } : content;
  into.warnings.push(...unknownKeys(fileSchema, ours).map((warning) => `${path}: ${warning}`));
}

/** The processes of `file`, or else of the usual files in `dir`. */
export function loadProcesses(dir: string, file: string | undefined, env: NodeJS.ProcessEnv): ProcessesConfig {
  const paths = file ? [resolve(dir, file)] : FILE_NAMES.map((name) => join(dir, name)).filter(existsSync);
  if (paths.length === 0) {
    throw new Failure(`Found neither ${FILE_NAMES.join(" nor ")} in ${dir}.`, {
      remedy: `Create ${FILE_NAMES[0]} there and call again. Example: {"processes":{"web":{"command":"npm","args":["run","dev"],"readyPort":5173}}}`,
    });
  }
  const config: ProcessesConfig = { processes: new Map(), warnings: [] };
  for (const path of paths) readFile(path, env, config);
  return config;
}
