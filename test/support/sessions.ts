import { onTestFinished } from "vitest";
import { run, textOf } from "./command.ts";
import { SERVER } from "./project.ts";

/** Commands for the sessions of one project, which end with the test. */
export function sessionsIn(where) {
  const list = async (...flags) => (await run(["session", "list", "--json", ...flags], where)).json;
  onTestFinished(async () => {
    for (const { name, owner } of await list()) if (owner === "background") await run(["session", "stop", name], where);
  });
  const inspect = (args, options = {}) => run(["inspect", args[0], "--session", "s", ...args.slice(1)], where, options);
  const text = async (tool, ...more) => textOf((await inspect(["call-tool", tool, ...more])).json);
  return {
    list,
    inspect,
    text,
    open: (...flags) => text("pid", ...flags, "--", ...SERVER),
    manage: (...args) => run(["session", ...args], where),
  };
}
