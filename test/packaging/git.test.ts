import { cpSync, existsSync, lstatSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { beforeAll, expect, test } from "vitest";
import { REPOSITORY } from "../support/project.ts";
import { expectInspection, expectMainJob, output, scratchFolder } from "./support.ts";

const scratch = scratchFolder();
const source = join(scratch, "source");
const url = `git+${pathToFileURL(source)}`;

// A repository of the files as they are now, so that a change is tested before it is committed.
beforeAll(async () => {
  const listed = await output(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"], REPOSITORY);
  for (const name of listed.split("\0").filter((name) => name && existsSync(join(REPOSITORY, name)))) {
    cpSync(join(REPOSITORY, name), join(source, name));
  }
  const settings = ["user.name=test", "user.email=test@example.invalid", "commit.gpgsign=false"];
  const git = (...args) => output(["git", ...settings.flatMap((setting) => ["-c", setting]), ...args], source);
  await git("init");
  await git("add", ".");
  await git("commit", "--message", "Snapshot");
});

test("npx", async () => {
  await expectMainJob(["npx", "--yes", url]);
});

test("npm install", async () => {
  const app = join(scratch, "app");
  mkdirSync(app);
  writeFileSync(join(app, "package.json"), "{}");
  await output(["npm", "install", "--no-audit", url], app);
  await expectMainJob([join(app, "node_modules/.bin/reloaderoo")]);
});

test("npm install --global leaves a real folder, also over an earlier install", async () => {
  const prefix = join(scratch, "global");
  for (const expectWorking of [expectMainJob, expectInspection]) {
    await output(["npm", "install", "--global", "--no-audit", "--prefix", prefix, url], scratch);
    expect(lstatSync(join(prefix, "lib/node_modules/reloaderoo")).isDirectory()).toBe(true);
    await expectWorking([join(prefix, "bin/reloaderoo")]);
  }
});
