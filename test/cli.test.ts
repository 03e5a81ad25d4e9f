import { expect, test } from "vitest";
import { run } from "./support/command.ts";
import { project } from "./support/project.ts";

test.each(["-V", "--version"])("%s prints the bare version, from a folder with a space in its name", async (flag) => {
  expect(await run([flag], project())).toMatchObject({ code: 0, stdout: "2.1.0\n", stderr: "" });
});

test.each([
  [["--help"], "inspect"],
  [["help"], "proxy"],
  [["help", "proxy"], "--restart-timeout"],
  [["inspect", "call-tool", "-h"], "--params"],
])("%j shows help with examples and no colours", async (args, expected) => {
  const { code, stdout } = await run(args);
  expect(code).toBe(0);
  expect(stdout).toContain(expected);
  expect(stdout).toContain("EXAMPLES");
  expect(stdout).not.toContain("\u001b");
});

test.each([
  [[], "USAGE"],
  [["inspect"], "list-tools"],
  [["inspect", "list-tool"], "Did you mean list-tools"],
  [["constructor"], "Unknown command 'constructor'"],
])("%j is a usage error on stderr", async (args, expected) => {
  expect(await run(args)).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining(expected) });
});

test("info shows settings, and names other variables without their values", async () => {
  const env = { MCPDEV_PROXY_RESTART_LIMIT: "5", MCPDEV_PROXY_CHILD_ARGS: "--key,hunter2", MCP_TOKEN: "hunter2" };
  const { code, stdout } = await run(["info", "--verbose"], undefined, { env });
  expect(code).toBe(0);
  expect(stdout).toMatch(/^reloaderoo v2\.1\.0\n[\s\S]*Platform: [\s\S]* {2}restartLimit: 5\n[\s\S]*MCP_TOKEN=/);
  expect(stdout).not.toContain("hunter2");
});
