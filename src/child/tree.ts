import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { attempt } from "../base/attempt.ts";

/** A child and everything that it started. */
export interface Tree {
  /** Finds the members. On some systems that is only possible while the root still runs. */
  scan(): void;
  hasLiveMembers(): boolean;
  signal(name: "SIGTERM" | "SIGKILL"): void;
}

/** Too few to go once round Linux's pids, of which there are at least 32,768 by default. */
const FEW_FORKS = 10_000;

const kill = (pid: number, signal: NodeJS.Signals | 0) => attempt(() => process.kill(pid, signal)) ?? false;

export const readProc = (pid: number | ".", file: string): string =>
  attempt(() => readFileSync(`/proc/${pid}/${file}`, "latin1")) ?? "";

/** Undefined once the process has released its ports and locks. A zombie has, unless a thread is still exiting. */
function liveProcess(pid: number): { group: number; startTime: number } | undefined {
  const stat = readProc(pid, "stat");
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  if (!stat || (/[ZX]/.test(fields[0] as string) && Number(fields[17]) <= 1)) return undefined;
  return { group: Number(fields[2]), startTime: Number(fields[19]) };
}

export const groupOf = (pid: number): number | undefined => liveProcess(pid)?.group;
export const allProcesses = (): number[] => readdirSync("/proc").map(Number).filter(Boolean);
const hasMark = (pid: number, mark: string) => readProc(pid, "environ").includes(`${mark}=`);

/** On Linux, the processes that have inherited the variable `mark`. */
export const markedProcesses = (mark: string): number[] => allProcesses().filter((pid) => hasMark(pid, mark));

const forkCount = () => Number(/^processes (\d+)/m.exec(readProc(".", "stat"))?.[1]);

function linuxTree(root: number, mark: string | undefined): Tree {
  const forksBefore = forkCount();
  const ourStart = liveProcess(process.pid)?.startTime ?? 0;
  let members: number[] | undefined;
  const isMember = (pid: number) => {
    const found = liveProcess(pid);
    if (!found || found.startTime < ourStart) return false;
    return found.group === root || (mark !== undefined && hasMark(pid, mark));
  };
  const scan = () => {
    const pids = allProcesses();
    // Until Linux runs out of pids and starts again from the lowest, a descendant's is above the root's.
    const hasWrapped = !(
      Number(readProc(".", "sys/kernel/ns_last_pid")) >= root && forkCount() - forksBefore < FEW_FORKS
    );
    members = pids.filter((pid) => (hasWrapped || pid >= root) && isMember(pid));
    return members;
  };
  const known = () => members ?? (mark ? scan() : []);
  return {
    // The mark outlasts the root, so this need not delay its exit.
    scan: () => void setImmediate(known),
    hasLiveMembers: () => known().some(liveProcess) || (kill(-root, 0) && scan().length > 0),
    signal(name) {
      kill(-root, name);
      for (const pid of scan()) if (groupOf(pid) !== root) kill(pid, name);
    },
  };
}

/** The process groups of `root` and its descendants, from the output of `ps -A -o pid=,ppid=,pgid=`. */
export function groupsUnder(root: number, listing: string): number[] {
  const rows = listing.split("\n").map((line) => line.trim().split(/\s+/).map(Number));
  const pids = new Set([root]);
  const groups = new Set([root]);
  for (const known of pids) {
    for (const [pid, parent, group] of rows) {
      if (!pid || !group || (parent !== known && group !== known)) continue;
      pids.add(pid);
      groups.add(group);
    }
  }
  return [...groups];
}

function posixTree(root: number, followDetached: boolean): Tree {
  let groups = [root];
  return {
    scan() {
      if (!followDetached) return;
      const { stdout } = spawnSync("ps", ["-A", "-o", "pid=,ppid=,pgid="], { encoding: "utf8" });
      groups = [...new Set([...groups, ...groupsUnder(root, stdout ?? "")])];
    },
    hasLiveMembers: () => groups.some((group) => kill(-group, 0)),
    signal(name) {
      for (const group of groups) kill(-group, name);
    },
  };
}

function windowsTree(root: number, isRunning: () => boolean): Tree {
  return {
    scan() {},
    hasLiveMembers: () => false,
    signal() {
      // Windows has no graceful signal for a console program, and an exited root's pid may have been reused.
      if (!isRunning()) return;
      const { status } = spawnSync("taskkill", ["/pid", String(root), "/t", "/f"], { windowsHide: true });
      if (status !== 0) kill(root, "SIGKILL");
    },
  };
}

/** Without a `mark`, processes that left the root's group on purpose, such as a build's daemon, are left alone. */
export function treeOf(root: number, mark: string | undefined, isRunning: () => boolean): Tree {
  if (process.platform === "win32") return windowsTree(root, isRunning);
  return process.platform === "linux" ? linuxTree(root, mark) : posixTree(root, mark !== undefined);
}
