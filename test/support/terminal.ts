import { spawnSync } from "node:child_process";
import { COMMAND, startProcess } from "./command.ts";

export const HAS_TERMINAL = process.platform === "linux" && spawnSync("script", ["--version"]).status === 0;

/** Runs reloaderoo on a pseudo-terminal. `shellTail` follows its words as it is, for a redirection. */
export function onTerminal(args, where, shellTail = "") {
  const line = `${[...COMMAND, ...args].map((word) => `'${word}'`).join(" ")} ${shellTail}`;
  const { child, exited } = startProcess(["script", "--quiet", "--return", "--command", line, "/dev/null"], where);
  const terminal = { screen: "", exited, type: (keys) => child.stdin.write(keys) };
  child.stdout.on("data", (text) => {
    terminal.screen += text;
  });
  return terminal;
}
