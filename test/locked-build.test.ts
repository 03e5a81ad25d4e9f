import { delimiter } from "node:path";
import { expect, test } from "vitest";
import { COMMAND } from "./support/command.ts";
import { initAndDev, stateful } from "./support/dev.ts";
import { NODE, project } from "./support/project.ts";

/** `uv run` is the server, and `uv sync` notes whether the last one is still running. */
const UV = `#!/bin/sh
[ "$1" = run ] && echo $$ >../pid && exec "${NODE}" server.mjs
if kill -0 "$(cat ../pid)"; then echo running; else echo stopped; fi >../seen 2>/dev/null
`;

/** Only the launcher's build step is told that this is Windows. Nothing could be started if the rest were. */
const AS_WINDOWS = `const { platform } = process;
const get = () => (/Launcher\\.build /.test(new Error().stack.split("\\n")[2]) ? "win32" : platform);
Object.defineProperty(process, "platform", { get });`;

test.runIf(process.platform !== "win32" && COMMAND[0] === NODE).each([
  ["on simulated Windows", "stopped", AS_WINDOWS],
  ["elsewhere", "running", ""],
])("%s, uv builds with the old server %s", async (_, state, preload) => {
  const where = project(stateful(), {
    "pyproject.toml": '[project]\nname = "tides"\nscripts.tides = "tides:main"\n[tool.uv]\npackage = true\n',
    "../preload.cjs": preload,
  });
  where.write("../tools/uv", UV, 0o755);
  where.env.PATH = [where.path("../tools"), process.env.PATH].join(delimiter);
  where.env.NODE_OPTIONS = `--require ${JSON.stringify(where.path("../preload.cjs"))}`;
  const client = await initAndDev(where);
  const first = await client.pid();
  where.write("pyproject.toml", `${where.read("pyproject.toml")}# Edited\n`);
  expect(await client.pid()).not.toBe(first);
  expect(where.read("../seen")).toBe(`${state}\n`);
});
