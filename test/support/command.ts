import { spawn } from "node:child_process";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { NODE, REPOSITORY } from "./project.ts";

/** The command under test, as a JSON array in RELOADEROO_COMMAND, or else the bundle on this Node. */
export const COMMAND = JSON.parse(process.env.RELOADEROO_COMMAND ?? "null") ?? [NODE, join(REPOSITORY, "dist/main.js")];

export const environment = (where, env = {}) => ({ ...process.env, ...where?.env, ...env });

/** Starts any command, collects its stderr, and ends it with the test. */
export function startProcess([program, ...args], where = undefined, env = {}) {
  const child = spawn(program, args, { cwd: where?.dir, env: environment(where, env) });
  const started = {
    child,
    stderr: "",
    exited: new Promise((resolve) => child.once("exit", (code, signal) => resolve(code ?? signal))),
    closed: new Promise((resolve) => child.once("close", resolve)),
  };
  child.stdin.on("error", () => {});
  child.stderr.setEncoding("utf8").on("data", (text) => {
    started.stderr += text;
  });
  onTestFinished(async () => {
    child.kill();
    await started.exited;
  });
  return started;
}

export const start = (args, where = undefined, env = {}) => startProcess([...COMMAND, ...args], where, env);

/** Runs reloaderoo to its end. */
export async function run(args, where = undefined, { env = {}, input = "" } = {}) {
  const started = start(args, where, env);
  const chunks = [];
  started.child.stdout.on("data", (chunk) => chunks.push(chunk));
  started.child.stdin.end(input);
  await started.closed;
  const stdout = Buffer.concat(chunks).toString();
  const { stderr } = started;
  return {
    code: await started.exited,
    stdout,
    stderr,
    get json() {
      if (!stdout) throw new Error(`Nothing on stdout. Stderr: ${stderr}`);
      return JSON.parse(stdout);
    },
    get error() {
      return JSON.parse(stderr.slice(stderr.lastIndexOf('{\n  "error"'))).error;
    },
  };
}

export const textOf = (result) => result.content[0].text;
