import { setTimeout as pause } from "node:timers/promises";
import { expect, test } from "vitest";
import { COMMAND, startProcess } from "./support/command.ts";
import { project, SERVER, source } from "./support/project.ts";
import { proxy, rawClient } from "./support/raw-client.ts";
import { bare, versioned } from "./support/servers.ts";

const append = (file) => `(await import("node:fs")).appendFileSync("${file}", Math.random() + "\\n");`;

test.each([
  ["as it starts", append("state.log"), "state.log"],
  ["as it starts, into a source file", append("stamp.js"), "stamp.js"],
  ["all the time", `setInterval(async () => { ${append("beat.txt")} }, 10).unref();`, "beat.txt"],
  ["a while after it starts", `setTimeout(async () => { ${append("late.json")} }, 300).unref();`, "late.json"],
  [
    "a while after it starts, into a document",
    `setTimeout(async () => { ${append("status.md")} }, 150).unref();`,
    "status.md",
  ],
  [
    "under a new name at each start",
    '(await import("node:fs")).writeFileSync("run-" + Date.now() + ".log", "");',
    "run-\\d+.log",
  ],
])("what the server writes %s is named and causes no endless reloads", async (_, before, file) => {
  const where = project(source({}, { before }));
  const client = await proxy(where, ["--watch", "."]);
  await client.logged(new RegExp(`${file} is written by the build or the server`));
  await client.call("version");
  expect(where.starts().length).toBeLessThan(20);
  where.edit(source({ version: "two" }, { before }));
  expect(await client.text("version")).toBe("two");
  const pid = await client.text("pid");
  expect(await client.text("sleep", { ms: 400 })).toBe("two");
  expect(await client.text("pid")).toBe(pid);
});

const SLOW = `note({ event: "read" }); await new Promise((resolve) => setTimeout(resolve, 300));`;
const reads = (where) => where.journal().filter(({ event }) => event === "read").length;
/** Saves `first`, and `second` once the new server has read its files and is still starting. */
async function twoSaves(where, first, second) {
  const before = reads(where);
  first();
  await expect.poll(() => reads(where), { interval: 5 }).toBeGreaterThan(before);
  second();
}

test("an outside compiler's second file under --watch dist is not blamed", async () => {
  const where = project(versioned(`fs.readFileSync("dist/b.js", "utf8")`, { after: SLOW }), {
    "dist/a.js": "0",
    "dist/b.js": "old",
  });
  const client = await proxy(where, ["--watch", "dist"]);
  await client.call("version");
  await twoSaves(
    where,
    () => where.write("dist/a.js", "1"),
    () => where.write("dist/b.js", "new"),
  );
  expect(await client.text("version"), client.stderr).toBe("new");
});

test.each(["b.js", "b.json"])("edit three files, call, repeat: %s is never blamed", async (file) => {
  const where = project(versioned(`fs.readFileSync("${file}", "utf8")`, { after: SLOW }), {
    "a.js": "0",
    [file]: "v0",
  });
  const client = await proxy(where, ["--watch", "."]);
  await client.call("version");
  for (let round = 1; round <= 7; round++) {
    // The third file is the one that is set aside, since the second has already interrupted the reload.
    await twoSaves(
      where,
      () => where.write("a.js", `${round}`),
      () => {},
    );
    await twoSaves(
      where,
      () => where.write("a2.js", `${round}`),
      () => where.write(file, `v${round}`),
    );
    expect(await client.text("version"), client.stderr.match(/WARNING.*/)?.[0]).toBe(`v${round}`);
  }
});

test("a data file that a person saves at a steady pace, with no call between, is never blamed", async () => {
  const where = project(versioned('fs.readFileSync("prompt.txt", "utf8")'), { "prompt.txt": "0" });
  const client = await proxy(where, ["--watch", "."]);
  for (let round = 1; round <= 8; round++) {
    await pause(600);
    where.write("prompt.txt", String(round));
  }
  expect(await client.text("version")).toBe("8");
  expect(client.stderr).not.toContain("is written by");
});

test("a file that the server writes after its start still reloads when it is saved at another time", async () => {
  const before =
    'setTimeout(() => fs.writeFileSync("state.json", String(Math.random())) || note({ event: "wrote" }), 100);';
  const where = project(versioned('fs.readFileSync("state.json", "utf8")', { before }), { "state.json": "" });
  const client = await proxy(where, ["--watch", "."]);
  await client.logged(/state.json is written by/);
  await client.call("sleep", { ms: 1500 });
  where.write("state.json", "saved");
  expect(await client.text("version")).toBe("saved");
});

test.each(['"memory.json"', '"note-" + Math.random() + ".md"'])(
  "%s, written in each call, stops costing the server its state",
  async (name) => {
    const where = project(
      bare(
        `if (method === "tools/call") { fs.writeFileSync(${name}, line); setTimeout(answer, 20, text(String(process.pid))); }`,
      ),
    );
    const client = await proxy(where, ["--watch", "."]);
    for (let round = 0; round < 4; round++) await client.call("remember");
    expect(await client.text("remember")).toBe(await client.text("remember"));
    await client.logged(/is written by/);
  },
);
test.runIf(process.platform === "linux")("a save that is lost in an inotify overflow still reloads", async () => {
  const where = project(source(), { ".gitignore": "*.cache\n" });
  const client = await proxy(where, ["--watch", "."]);
  await client.call("version");
  client.child.kill("SIGSTOP");
  try {
    for (let index = 0; index < 9000; index++) where.write(`${index}.cache`, "x");
    where.edit({ version: "two" });
  } finally {
    client.child.kill("SIGCONT");
  }
  expect(await client.text("version")).toBe("two");
});

test("a file that was always there is not blamed along with one of its kind", async () => {
  const before = 'setInterval(() => fs.writeFileSync("stats.json", String(Math.random())), 50).unref();';
  const where = project(versioned('fs.readFileSync("config.json", "utf8")', { before }), { "config.json": "1" });
  const client = await proxy(where, ["--watch", "."]);
  await client.logged(/stats.json is written by/);
  await expect
    .poll(
      async () =>
        (await client.text("pid")) === (await client.text("sleep", { ms: 200 }).then(() => client.text("pid"))),
    )
    .toBe(true);
  where.write("config.json", "2");
  expect(await client.text("version")).toBe("2");
});

test("two proxies whose servers write one file at their start stop reloading each other", async () => {
  const where = project(source({}, { before: append("state.json") }));
  await (await proxy(where, ["--watch", "."])).logged(/is written by/);
  await proxy(where, ["--watch", "."]);
  const startsDuringALull = async () => -where.starts().length + (await pause(1500).then(() => where.starts().length));
  await expect.poll(startsDuringALull, { timeout: 50_000 }).toBe(0);
});

test("our own stderr, sent into the project, causes no reload", async () => {
  const where = project();
  const client = await rawClient(
    startProcess(["sh", "-c", 'exec "$@" 2> err.txt', "sh", ...COMMAND, "--watch", ".", ...SERVER], where),
  ).initialize();
  await client.call("version");
  await client.call("version");
  expect(where.starts()).toHaveLength(1);
});
