import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";

/** A child and everything that it started. */
export interface Tree {
  /** Looks for members. Cheapest while the root still runs, and on some systems only possible then. */
  survey(): void;
  hasSurvivors(): boolean;
  signal(name: "SIGTERM" | "SIGKILL"): void;
}

function kill(pid: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, signal);
  } catch {
    return false;
  }
}

export function readProc(pid: number, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "latin1");
  } catch {
    return "";
  }
}

/** Undefined once the process has let go of its ports and locks. A zombie has, unless a thread is still leaving. */
function liveProcess(pid: number): { group: number; startTime: number } | undefined {
  const stat = readProc(pid, "stat");
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  if (!stat || (/[ZX]/.test(fields[0] as string) && Number(fields[17]) <= 1)) return undefined;
  return { group: Number(fields[2]), startTime: Number(fields[19]) };
}

const allProcesses = () => readdirSync("/proc").map(Number).filter(Boolean);
const hasMark = (pid: number, mark: string) => readProc(pid, "environ").includes(`${mark}=`);

/** On Linux, the processes that have inherited the variable `mark`. */
export const markedProcesses = (mark: string): number[] => allProcesses().filter((pid) => hasMark(pid, mark));

function linuxTree(root: number, mark: string | undefined): Tree {
  const ourStart = liveProcess(process.pid)?.startTime ?? 0;
  let members: number[] = [];
  const isMember = (pid: number) => {
    const found = liveProcess(pid);
    if (!found || found.startTime < ourStart) return false;
    return found.group === root || (mark !== undefined && hasMark(pid, mark));
  };
  const survey = () => {
    members = allProcesses().filter(isMember);
  };
  return {
    survey: () => mark && survey(),
    hasSurvivors() {
      if (members.some(liveProcess)) return true;
      if (!kill(-root, 0)) return false;
      survey();
      return members.length > 0;
    },
    signal(name) {
      survey();
      kill(-root, name);
      for (const pid of members) if (liveProcess(pid)?.group !== root) kill(pid, name);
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

function posixTree(root: number, followStrays: boolean): Tree {
  let groups = [root];
  return {
    survey() {
      if (!followStrays) return;
      const { stdout } = spawnSync("ps", ["-A", "-o", "pid=,ppid=,pgid="], { encoding: "utf8" });
      groups = [...new Set([...groups, ...groupsUnder(root, stdout ?? "")])];
    },
    hasSurvivors: () => groups.some((group) => kill(-group, 0)),
    signal(name) {
      for (const group of groups) kill(-group, name);
    },
  };
}

function windowsTree(root: number, isRunning: () => boolean): Tree {
  return {
    survey() {},
    hasSurvivors: () => false,
    signal() {
      // A console program has no polite signal here, and an ended root's pid may belong to a stranger by now.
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
