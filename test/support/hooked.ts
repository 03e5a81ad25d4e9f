import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join, relative, resolve } from "node:path";
import { createInterface } from "node:readline";
import { onTestFinished } from "vitest";
import { OWNER_MARK } from "../../src/child/watchdog.ts";
import { withFileHooks } from "../../src/runtime/inject.ts";

export const NODE = process.env.RELOADEROO_TEST_NODE ?? process.execPath;
export const PYTHON = process.env.RELOADEROO_TEST_PYTHON ?? "python3";
export const RUN = `${OWNER_MARK}7`;

/** A project of these files, in which commands run with the file hooks. Paths in records are relative to it. */
export function hookedProject(files) {
  const top = realpathSync(mkdtempSync(join(tmpdir(), "hooks-")));
  onTestFinished(() => rmSync(top, { recursive: true, force: true }));
  const root = join(top, "my prøject");
  const log = join(top, "log");
  const path = (name) => join(root, name);
  for (const [name, text] of Object.entries({ ...files, "../log": "" })) {
    mkdirSync(dirname(path(name)), { recursive: true });
    writeFileSync(path(name), text, { mode: 0o755 });
  }

  const records = () =>
    readFileSync(log, "utf8")
      .split("\0")
      .slice(0, -1)
      .map((record) =>
        record.split("\t").map((field) => (field.includes("\x1f") ? resolve(...field.split("\x1f")) : field)),
      )
      .map(([kind, run, state, file]) => ({ kind, run, state, path: file && (relative(root, file) || ".") }));

  function command([program, ...args], env = {}) {
    const PATH = [dirname(NODE), process.env.PATH].join(delimiter);
    return {
      program,
      args,
      cwd: root,
      env: { PATH, HOME: top, npm_config_update_notifier: "false", [RUN]: "1", ...env },
    };
  }

  function start(words, { env = {}, role = "server", hooks = true } = {}) {
    const plain = command(words, env);
    const launch = hooks ? withFileHooks(plain, { log, role, roots: [root] }) : plain;
    const child = spawn(launch.program, launch.args, launch);
    onTestFinished(() => void child.kill());
    child.stdin.on("error", () => {});
    const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
    const stderr = child.stderr.toArray();
    const closed = once(child, "close");
    const line = async () => (await lines.next()).value;
    return {
      line,
      ask(text = "go") {
        child.stdin.write(`${text}\n`);
        return line();
      },
      async end(input = "") {
        child.stdin.end(input);
        const stdout = [];
        for await (const each of lines) stdout.push(each);
        const [code] = await closed;
        return { code, stdout: stdout.join("\n"), stderr: (await stderr).join("") };
      },
    };
  }

  function state(name, withHash = false) {
    const stats = statSync(path(name), { bigint: true, throwIfNoEntry: false });
    if (!stats) return "-";
    if (stats.isDirectory()) return "d";
    const hash = withHash
      ? `:${createHash("sha1")
          .update(readFileSync(path(name)))
          .digest("hex")}`
      : "";
    return `${stats.size}:${stats.mtimeNs / 1_000_000n}${hash}`;
  }

  const paths = (kind) => [...new Set(records().flatMap((each) => (each.kind === kind ? each.path : [])))].sort();
  return { log, path, command, start, records, paths, state };
}
