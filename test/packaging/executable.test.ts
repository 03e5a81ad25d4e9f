import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { textOf } from "../support/command.ts";
import { project, REPOSITORY, SERVER } from "../support/project.ts";
import { expectMainJob, expectNotices, output, scratchFolder } from "./support.ts";

const BUILT = join(REPOSITORY, "dist-bin");
const bin = scratchFolder();
const executable = join(bin, "reloaderoo");
/** The test servers are named by their full path, so they start without one. */
const withoutNode = ["env", `PATH=${bin}`, executable];

beforeAll(async () => {
  await output(["npm", "run", "build:bin", "--", "--all"], REPOSITORY);
  await output(["sh", "scripts/install.sh", "--base-url", pathToFileURL(BUILT).href, "--dir", bin], REPOSITORY);
});

test.each([
  ["reloaderoo-linux-x64", /ELF 64-bit.*x86-64/],
  ["reloaderoo-linux-arm64", /ELF 64-bit.*aarch64/],
  ["reloaderoo-darwin-x64", /Mach-O 64-bit.*x86_64/],
  ["reloaderoo-darwin-arm64", /Mach-O 64-bit.*arm64/],
  ["reloaderoo-windows-x64.exe", /PE32\+.*x86-64/],
])("%s has its system's format, a sum and notices", async (name, format) => {
  expect(await output(["file", "--brief", name], BUILT)).toMatch(format);
  const sum = createHash("sha256")
    .update(readFileSync(join(BUILT, name)))
    .digest("hex");
  expect(readFileSync(join(BUILT, "SHA256SUMS"), "utf8")).toContain(`${sum}  ${name}\n`);
  const notices = readFileSync(join(BUILT, `${name.replace(".exe", "")}.NOTICES.txt`), "utf8");
  expect(notices).toContain("the Bun runtime");
  expectNotices(notices, ["valibot", "ignore", "eventsource-parser", "@modelcontextprotocol/client", "zod"]);
});

test("does the main job with no Node on PATH", () => expectMainJob(withoutNode));

test("keeps a session with no Node on PATH", async () => {
  const { dir } = project();
  onTestFinished(() => output([...withoutNode, "session", "stop", "s"], dir));
  const count = [...withoutNode, "inspect", "call-tool", "count", "--session", "s"];
  await output([...count, "--", ...SERVER], dir);
  expect(textOf(JSON.parse(await output(count, dir)))).toBe("2");
});

test("loads no .env and no bunfig.toml from the folder that it runs in", async () => {
  const where = project(undefined, {
    ".env": "FROM_FILE=loaded",
    "bunfig.toml": 'preload = ["./preload.js"]',
    "preload.js": 'require("node:fs").writeFileSync("preloaded", "");',
  });
  const args = ["inspect", "call-tool", "env", "--params", '{"name":"FROM_FILE"}', "--", ...SERVER];
  expect(textOf(JSON.parse(await output([executable, ...args], where.dir)))).toBe("(unset)");
  expect(existsSync(where.path("preloaded"))).toBe(false);
});
