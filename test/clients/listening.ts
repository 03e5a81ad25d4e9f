import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync } from "node:fs";
import { expect, onTestFinished } from "vitest";
import { COMMAND } from "../support/command.ts";
import { freePort } from "../support/project.ts";
import { trackProcesses } from "./namespace.ts";

/** Has `init` detect the project afresh, with the flags that it is given, and runs `dev`. Gives the function that ends it. */
export async function startListening(where, init) {
  init(["--yes", "--force", "--listen", String(await freePort())]);
  const started = trackProcesses();
  const [program, ...args] = [...COMMAND, "dev", "--debug"];
  const log = openSync(where.path("../trace.log"), "a");
  const dev = spawn(program, args, { cwd: where.dir, env: where.env, stdio: ["ignore", "ignore", log] });
  closeSync(log);
  const exited = once(dev, "exit");
  async function stop() {
    dev.kill("SIGINT");
    await exited;
    await expect.poll(started).toEqual([]);
  }
  onTestFinished(stop);
  await expect.poll(where.trace).toContain("Listening on");
  return stop;
}
