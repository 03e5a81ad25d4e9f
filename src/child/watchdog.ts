import { spawn } from "node:child_process";
import type { Socket } from "node:net";
import { RUN_ID, SCRATCH_FOLDER } from "../base/private-folder.ts";
import { killTreeScript, watchdogArguments } from "./windows.ts";

/**
 * The start of the name of a variable that each child gets. Descendants inherit it, so on Linux they can be found
 * even after they have left the process group and lost their parent.
 */
export const OWNER_MARK = `RELOADEROO_TREE_${RUN_ID}_`;

/** Reads the live process groups from stdin. When that closes, however we die, it kills them and removes our scratch. */
const SCRIPT = `
trap '' HUP INT TERM
trap 'rm -rf -- "$2"' EXIT
while read -r line; do groups=$line; done
marked() { grep -ls "$1" /proc/[0-9]*/environ | cut -d/ -f3; }
strays=$(marked "$1")
[ -n "$groups$strays" ] || exit 0
kill -s TERM -- $groups $strays
sleep 1
kill -s KILL -- $groups $(marked "$1")
`;

const groups = new Set<number>();
let pipe: Socket | undefined;

/** Starts the shell that ends our children if we are killed. Call it before a spawn, so that none goes unguarded. */
export function startWatchdog(): void {
  if (pipe || process.platform === "win32") return;
  const shell = spawn("/bin/sh", ["-c", SCRIPT, "reloaderoo-watchdog", OWNER_MARK, SCRATCH_FOLDER], {
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
    cwd: "/",
    env: { PATH: `/usr/bin:/bin:${process.env.PATH}` },
  });
  const lost = () => {
    pipe = undefined;
  };
  shell.on("error", lost).on("exit", lost).unref();
  pipe = shell.stdin as Socket;
  pipe.on("error", () => {}).unref?.();
}

const report = () => pipe?.write(`${[...groups].map((group) => `-${group}`).join(" ")}\n`);

/** Windows has no process groups to signal, so each child gets a shell that kills what is left of its tree. */
function guardOnWindows(root: number, spawnedFromMs: number): () => void {
  const shell = spawn("cmd.exe", watchdogArguments(killTreeScript(root, spawnedFromMs, Date.now())), {
    stdio: ["pipe", "ignore", "ignore"],
    cwd: process.env.SystemRoot,
    windowsHide: true,
    windowsVerbatimArguments: true,
  });
  shell.on("error", () => {}).unref();
  (shell.stdin as Socket).on("error", () => {}).unref?.();
  return () => shell.stdin.end();
}

/** Has the watchdog end a child's tree if we die. Call the returned function once the child has been stopped. */
export function guard(root: number, spawnedFromMs: number): () => void {
  if (process.platform === "win32") return guardOnWindows(root, spawnedFromMs);
  groups.add(root);
  report();
  return () => groups.delete(root) && report();
}
