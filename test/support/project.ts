import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished } from "vitest";

export const REPOSITORY = fileURLToPath(new URL("../..", import.meta.url));
export const NODE = process.execPath;
export const SERVER = [NODE, "server.mjs"];
export const BROKEN = "const answer = ;\n";

export const referenceServer = (name) => [
  NODE,
  join(REPOSITORY, `node_modules/@modelcontextprotocol/server-${name}/dist/index.js`),
];

/** The source of a server: one of the fixtures with these options, after the code in `before`. */
export const source = (options = {}, { fixture = "scripted", before = "" } = {}) =>
  `import { serve } from "${new URL(`../fixtures/${fixture}.mjs`, import.meta.url)}";\n${before}\nserve(${JSON.stringify(options)});\n`;

export const modern = (options = {}) => source(options, { fixture: "modern" });

/** Code that waits until the test creates `name` beside the project's folder. */
export const waitFor = (name) =>
  `while (!(await import("node:fs")).existsSync("../${name}")) await new Promise((resolve) => setTimeout(resolve, 10));`;

/** A temporary folder with a server in it. The journal of what its servers saw lies outside, where nothing is watched. */
export function project(server = source(), files = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "reloaderoo test-")));
  const dir = join(root, "project");
  const journalPath = join(root, "journal");
  onTestFinished(() => rmSync(root, { recursive: true, force: true, maxRetries: 5 }));
  const self = {
    dir,
    env: { JOURNAL: journalPath, XDG_CACHE_HOME: join(root, "cache") },
    path: (name) => join(dir, name),
    write(name, content, mode = undefined) {
      mkdirSync(dirname(join(dir, name)), { recursive: true });
      writeFileSync(join(dir, name), content, { mode });
    },
    read: (name) => readFileSync(join(dir, name), "utf8"),
    edit: (next) => self.write("server.mjs", typeof next === "string" ? next : source(next)),
    release: (name) => writeFileSync(join(root, name), ""),
    journal: () =>
      existsSync(journalPath)
        ? readFileSync(journalPath, "utf8")
            .split("\n")
            .slice(0, -1)
            .map((line) => JSON.parse(line))
        : [],
    starts: () => self.journal().filter(({ event }) => event === "start"),
    received: (method) => self.journal().filter((entry) => entry.event === "received" && entry.method === method),
    calls: (name) => self.received("tools/call").filter(({ params }) => params.name === name),
    reached: (name, times = 1) => expect.poll(() => self.calls(name).length).toBe(times),
  };
  mkdirSync(dir);
  if (server !== null) self.edit(server);
  for (const [name, content] of Object.entries(files)) self.write(name, content);
  return self;
}

/** A zombie counts as gone: in a container nobody may be there to reap it. */
export function isAlive(pid) {
  try {
    process.kill(Number(pid), 0);
    return process.platform !== "linux" || !/\) [ZX] /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

export const expectGone = (pids) => expect.poll(() => pids.filter(isAlive), { timeout: 3000 }).toEqual([]);

export async function freePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await new Promise((resolve) => probe.once("listening", resolve));
  const { port } = probe.address();
  await new Promise((resolve) => probe.close(resolve));
  return port;
}

/** The most memory that a process has held. Other systems than Linux tell only what it holds now. */
export function peakMiB(pid) {
  if (process.platform !== "linux") return Number(execFileSync("ps", ["-o", "rss=", "-p", String(pid)])) / 1024;
  return Number(/^VmHWM:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;
}
