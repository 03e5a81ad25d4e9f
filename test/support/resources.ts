import { execFileSync, spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { isAlive } from "./project.ts";

export const LINUX = process.platform === "linux";
export const MIB = 2 ** 20;

function readProc(pid, file) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch {
    return "";
  }
}

const statusBytes = (pid, field) =>
  Number(new RegExp(`^${field}:\\s*(\\d+)`, "m").exec(readProc(pid, "status"))[1]) * 1024;

export const residentMB = (pid) => statusBytes(pid, "VmRSS") / 1e6;
export const peakMB = (pid) => statusBytes(pid, "VmHWM") / 1e6;
export const descriptorCount = (pid) => readdirSync(`/proc/${pid}/fd`).length;

/** From now on the kernel refuses the process more than `megabytes` on top of the memory that it has mapped so far. */
export function capMemory(pid, megabytes) {
  execFileSync("prlimit", ["--pid", String(pid), `--data=${statusBytes(pid, "VmData") + megabytes * 1e6}:`]);
}

export const CAN_CAP_MEMORY = LINUX && spawnSync("prlimit", ["--version"]).status === 0;

/**
 * Every live process that came of a project, however it has hidden since. They inherit the project's own variable,
 * except for the watchdog, which names its `owner` in its arguments.
 */
export function processesOf(where, owner) {
  const belongs = (pid) =>
    readProc(pid, "environ").includes(`JOURNAL=${where.env.JOURNAL}\0`) ||
    readProc(pid, "cmdline").includes(`\0RELOADEROO_TREE_${owner}_`);
  return readdirSync("/proc")
    .map(Number)
    .filter((pid) => pid && belongs(pid) && isAlive(pid))
    .map((pid) => ({ pid, command: readProc(pid, "cmdline").replaceAll("\0", " ").slice(0, 80) }));
}

export const liftMemoryCap = (pid) => execFileSync("prlimit", ["--pid", String(pid), "--data=unlimited:"]);
