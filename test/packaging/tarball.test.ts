import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { publint } from "publint";
import { beforeAll, expect, test } from "vitest";
import { REPOSITORY } from "../support/project.ts";
import { expectMainJob, expectNotices, output, scratchFolder } from "./support.ts";

const prefix = scratchFolder();
const installed = join(prefix, "lib/node_modules/reloaderoo");
const read = (name) => readFileSync(join(installed, name), "utf8");

beforeAll(async () => {
  const [{ filename }] = JSON.parse(await output(["npm", "pack", "--json", "--pack-destination", prefix], REPOSITORY));
  await output(["npm", "install", "--global", "--offline", "--prefix", prefix, `./${filename}`], prefix);
});

test("installs in less than 3.5 MB", () => {
  const sizes = readdirSync(installed, { recursive: true }).map((name) => statSync(join(installed, name)).size);
  expect(sizes.reduce((sum, size) => sum + size)).toBeLessThan(3_500_000);
});

test("has no runtime dependencies, and nothing but what users need", () => {
  expect(Object.keys(JSON.parse(read("package.json"))).filter((key) => /dependencies/i.test(key))).toEqual([
    "devDependencies",
  ]);
  expect(readdirSync(installed).sort()).toEqual([
    "LICENSE",
    "README.md",
    "dist",
    "mcp-test.schema.json",
    "package.json",
    "reloaderoo.schema.json",
  ]);
});

test("carries the notices of what is bundled, dependencies of dependencies too", () => {
  expectNotices(read("dist/THIRD-PARTY-NOTICES.txt"), [
    "valibot",
    "ignore",
    "shebang-regex",
    "eventsource-parser",
    "@modelcontextprotocol/client",
    "zod",
    "pkce-challenge",
    "preact",
    "@modelcontextprotocol/ext-apps",
  ]);
});

test("publint has nothing to say", async () => {
  expect((await publint({ pkgDir: installed, pack: false })).messages).toEqual([]);
});

test("does the main job", () => expectMainJob([join(prefix, "bin/reloaderoo")]));
