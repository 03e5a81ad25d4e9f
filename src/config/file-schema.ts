import * as v from "valibot";
import { LANGUAGES } from "./languages.ts";
import { flagName, type Option } from "./option.ts";
import { proxyOptions } from "./proxy-options.ts";

/** The options that the `[proxy]` table can set. */
export const PROXY_KEYS = [
  ...(["devTools", "era", "autoRestart", "maxRestarts", "restartDelay", "restartTimeout", "drainTimeout"] as const),
  ...(["handshakeTimeout", "maxMessageSize", "logLevel", "logFile", "debug", "quiet"] as const),
  ...(["listen", "allowOrigin", "allowHost", "listenIdleTimeout"] as const),
];

export const tomlKey = (key: string): string => flagName(key).replaceAll("-", "_");

const key = <Schema extends v.GenericSchema>(schema: Schema, description: string) =>
  v.optional(v.pipe(schema, v.description(description)));

const fromOption = <Value>({ schema, description }: Option<Value>) =>
  key(schema as v.GenericSchema<Value>, description);

export const table = <Entries extends v.ObjectEntries>(entries: Entries) => v.object(entries, "must be a table");

const string = v.string("must be a string");
const boolean = v.boolean("must be true or false");
const strings = v.array(string, "must be an array of strings");
const variables = v.record(
  v.string(),
  v.union([v.string(), v.number(), v.boolean()], "must be a string, a number or a boolean"),
  "must be a table",
);

export const asStrings = (values: v.InferOutput<typeof variables> = {}): Record<string, string> =>
  Object.fromEntries(Object.entries(values).map(([name, value]) => [name, String(value)]));

const wholeNumber = (min: number, max: number) => {
  const rule = `must be a whole number between ${min} and ${max}`;
  return v.pipe(v.number(rule), v.integer(rule), v.minValue(min, rule), v.maxValue(max, rule));
};
const startupDelay = key(
  wholeNumber(0, 3_600_000),
  "The longest wait for readiness in ms, or the fixed wait if no sign of it is set",
);
const readyPattern = key(string, "A regular expression for the line of output that shows it is ready");
const readyPort = key(wholeNumber(1, 65_535), "A loopback port that accepts connections once it is ready");

/** Keys may be in camelCase, as in `rewatch.config.json`, or in snake_case. */
export const processesSchema = key(
  v.record(
    v.string(),
    table({
      command: v.pipe(string, v.nonEmpty("must not be empty"), v.description("The program, run with no shell")),
      args: key(strings, "Its arguments"),
      cwd: key(string, "Its directory, relative to this file"),
      env: key(variables, "Variables laid over the inherited ones"),
      ...{ startupDelay, readyPattern, readyPort },
      ...{ startup_delay: startupDelay, ready_pattern: readyPattern, ready_port: readyPort },
    }),
    "must be a table",
  ),
  "Background processes, by name",
);

/** `reloaderoo.toml`, of which `synf.toml` is a subset. */
export const projectFileSchema = table({
  language: key(
    v.picklist(LANGUAGES, `must be one of ${LANGUAGES.join(", ")}`),
    "Picks the defaults for [build], [run] and [watch]",
  ),
  name: fromOption(proxyOptions.name),
  hooks: fromOption(proxyOptions.hooks),
  warm: fromOption(proxyOptions.warm),
  warm_skip: fromOption(proxyOptions.warmSkip),
  env_files: fromOption(proxyOptions.envFile),
  resend_resource_subscriptions: key(boolean, "Subscribe each new server to the client's resources"),
  env: key(variables, "Variables for the build and the server. They win over all others"),
  build: v.optional(
    table({
      command: key(string, 'The program that builds, run with no shell. "" means no build'),
      args: key(strings, "Its arguments"),
      linked: key(boolean, "First run the build script of each linked package"),
      resident: key(boolean, "Keep tsc running between builds. The default is true"),
      timeout: fromOption(proxyOptions.buildTimeout),
    }),
  ),
  run: v.optional(
    table({
      command: key(string, "The server's program, run with no shell"),
      args: key(strings, "Its arguments"),
      cwd: key(string, "Its working directory, relative to this file"),
      url: key(
        string,
        'Where it serves HTTP. {port} is a free port, also in args and [env]. With command = "", it is not started',
      ),
    }),
  ),
  watch: v.optional(
    table({
      default_paths: key(strings, "Files, folders or globs to watch, in place of the whole project"),
      extra_paths: key(strings, "Files, folders or globs whose change always reloads the server"),
      ignore: fromOption(proxyOptions.ignore),
      poll: fromOption(proxyOptions.poll),
    }),
  ),
  processes: processesSchema,
  proxy: v.optional(
    table(Object.fromEntries(PROXY_KEYS.map((name) => [tomlKey(name), fromOption<unknown>(proxyOptions[name])]))),
  ),
});

export type ProjectFile = v.InferOutput<typeof projectFileSchema>;
