import { execFile } from "node:child_process";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, expect } from "vitest";
import { textOf } from "../support/command.ts";
import { project, SERVER } from "../support/project.ts";
import { sdkClient } from "../support/sdk-client.ts";

/** As in a user's shell: without the settings that `npm run` hands down to us. */
const USER_ENV = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("npm_")));

/** Runs a command to its end and returns its stdout. Throws if it fails. */
export const output = async ([program, ...args], cwd, env = USER_ENV) =>
  (await promisify(execFile)(program, args, { cwd, env })).stdout;

/** A folder outside the checkout, which lasts for the test file. */
export function scratchFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "reloaderoo-packaging-")));
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

async function expectReload(command) {
  const where = project();
  const client = await sdkClient([...command, "--", ...SERVER], where);
  const text = async (name) => textOf(await client.callTool({ name, arguments: {} }));
  expect(await text("version")).toBe("one");
  where.edit({ version: "two" });
  await text("restart_server");
  expect(await text("version")).toBe("two");
}

export async function expectInspection(command) {
  const printed = await output([...command, "inspect", "call-tool", "version", "--", ...SERVER], project().dir);
  expect(textOf(JSON.parse(printed))).toBe("one");
}

export async function expectMainJob(command) {
  await expectInspection(command);
  await expectReload(command);
}

/** Checks that each of `names` has a notice with its text, and that what only tests use has none. */
export function expectNotices(notices, names) {
  const [, ...parts] = notices.split(/^={80}\n(.+)@.+\n={80}$/m);
  for (const name of names) {
    expect(parts).toContain(name);
    expect(parts[parts.indexOf(name) + 1]).toMatch(/copyright/i);
  }
  for (const name of ["vitest", "typescript", "@modelcontextprotocol/server"]) expect(parts).not.toContain(name);
}
