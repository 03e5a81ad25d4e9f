import { onTestFinished } from "vitest";
import { run, textOf } from "./command.ts";
import { isAlive, SERVER } from "./project.ts";

/** Commands for the sessions of one project, which end with the test. */
export function sessionsIn(where, name = "s") {
  const list = async (...flags) => (await run(["session", "list", "--json", ...flags], where)).json;
  onTestFinished(async () => {
    for (const each of await list()) if (each.owner === "background") await run(["session", "stop", each.name], where);
  });
  const inspect = (args, options = {}) =>
    run(["inspect", args[0], "--session", name, ...args.slice(1)], where, options);
  const text = async (tool, ...more) => textOf((await inspect(["call-tool", tool, ...more])).json);
  return {
    list,
    inspect,
    text,
    open: (...flags) => text("pid", ...flags, "--", ...SERVER),
    manage: (...args) => run(["session", ...args], where),
  };
}

/** Suspends a process until the returned function is called, or the test ends. */
export function suspend(pid) {
  const resume = () => void (isAlive(pid) && process.kill(pid, "SIGCONT"));
  process.kill(pid, "SIGSTOP");
  onTestFinished(resume);
  return resume;
}
