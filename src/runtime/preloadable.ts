import type { Report } from "./spare.ts";

/** They read their settings, or change the environment, as they are imported. */
const ACT_ON_IMPORT = /^(dotenv(-.+)?|@dotenvx\/.+|config|readline|this|antigravity)$/;
/** They patch whatever is imported after them, so with one of these nothing can be loaded early. */
const INSTRUMENTS =
  /^(@opentelemetry\/instrumentation|@sentry\/node|dd-trace|newrelic|elastic-apm-node|applicationinsights|require-in-the-middle|import-in-the-middle|module-alias|gevent\.monkey|eventlet|ddtrace|opentelemetry\.instrumentation)$/;

/** Imported for an effect that is the same whenever it happens. */
const HARMLESS_EFFECT = /^(reflect-metadata|source-map-support)$/;

/** The imports that can be loaded ahead of the project's code, and the package that rules them all out, if one does. */
export function preloadable(
  { imports, packages }: Report,
  barred: string[],
): { imports: Report["imports"]; patcher?: string } {
  const allowed = imports.filter((each) => !ACT_ON_IMPORT.test(each.package));
  // An import that binds nothing is there to change what comes after it, as a polyfill does.
  const patcher =
    packages.find((name) => INSTRUMENTS.test(name)) ??
    allowed.find((each) => each.forEffect && !HARMLESS_EFFECT.test(each.package))?.package;
  if (patcher) return { imports: [], patcher };
  return { imports: allowed.filter((each) => !barred.includes(each.package) && !barred.includes(each.specifier)) };
}
