import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { flood } from "./fixtures/flood.mjs";
import { COMMAND, startProcess, textOf } from "./support/command.ts";
import { expectGone, NODE, project, SERVER, source, waitFor } from "./support/project.ts";
import { proxy, rawClient } from "./support/raw-client.ts";
import { CAN_CAP_MEMORY, capMemory, descriptorCount, LINUX, liftMemoryCap, MIB, peakMB } from "./support/resources.ts";
import { LONG, report, SOAK } from "./support/soak.ts";

/** What reloaderoo may use on top of the bytes that a limit lets it hold. */
const OVERHEAD_MB = 150;
const HELD_MB = (256 * MIB) / 1e6;
/** The log, and the output that waits for a reader of stderr. */
const LOG_MB = ((50 + 4) * MIB) / 1e6;
const MEBIBYTE = Buffer.alloc(MIB, "x");

const FLOOD = `import { flood } from "${new URL("fixtures/flood.mjs", import.meta.url)}";`;
const numberedLines = (stream, count, width) =>
  `${FLOOD} await flood(process.${stream}, ${count}, (n) => ("line " + n + " ").padEnd(${width}, "x") + "\\n");`;

/**
 * Has the kernel cap the proxy's memory, and gives a check of its peak. Both are needed: the cap does not count what a
 * runtime has reserved beforehand.
 */
function cap({ child: { pid } }, megabytes) {
  capMemory(pid, megabytes);
  return () => {
    report(`${expect.getState().currentTestName}: peak ${Math.round(peakMB(pid))} MB of ${Math.round(megabytes)}`);
    expect(peakMB(pid)).toBeLessThan(megabytes);
  };
}

/** Streams a call with an argument of that size. Its id comes last, where it is hardest to find. */
async function sendLarge(client, id, mebibytes) {
  client.write('{"jsonrpc":"2.0","method":"tools/call","params":{"name":"version","arguments":{"padding":"');
  await flood(client.child.stdin, mebibytes, () => MEBIBYTE);
  client.write(`"}},"id":"${id}"}\n`);
}

const answerTo = (client, id) => client.next((message) => message.id === id);

/** A proxy in the middle of a reload that lasts until the test releases "start". */
async function holding(where) {
  const client = await proxy(where, ["--restart-timeout", "300000"]);
  where.edit(source({ version: "two" }, { before: waitFor("start") }));
  client.call("restart_server");
  await client.logged(/Reloading/);
  return client;
}

/** No event says that a process will read no more, so this waits until its count of bytes stands still for a time. */
async function stopsReading(pid) {
  let before = 0;
  const bytesSinceLastLook = () => {
    const now = Number(/^rchar: (\d+)/.exec(readFileSync(`/proc/${pid}/io`, "utf8"))[1]);
    const bytes = now - before;
    before = now;
    return bytes;
  };
  await expect.poll(bytesSinceLastLook, { interval: 200 }).toBeLessThan(1000);
}

describe.runIf(CAN_CAP_MEMORY)("under a cap on memory", LONG, () => {
  const limit = SOAK ? 256 : 8;
  const limitFlags = SOAK ? [] : ["--max-message-size", String(limit)];
  const oversize = SOAK ? 1024 : 200;
  const namesTheLimit = new RegExp(`over the limit of ${limit} MiB[\\s\\S]*--max-message-size`);

  test("an oversized request is dropped as it streams, and fails alone", async () => {
    const client = await proxy(project(), limitFlags);
    const expectUnderCap = cap(client, (limit * MIB) / 1e6 + OVERHEAD_MB);
    await sendLarge(client, "large", oversize);
    expect((await answerTo(client, "large")).error.message).toMatch(namesTheLimit);
    expect(await client.text("count")).toBe("1");
    expectUnderCap();
  });

  test("an oversized answer is dropped as it streams, and fails alone", async () => {
    const answer = `process.on("SIGUSR2", () => {
      const mebibyte = Buffer.alloc(${MIB}, "x");
      process.stdout.write('{"result":{"padding":"');
      for (let count = 0; count < ${oversize}; count++) process.stdout.write(mebibyte);
      process.stdout.write('"},"jsonrpc":"2.0","id":"large"}\\n');
    });`;
    const where = project(source({}, { before: answer }));
    const client = await proxy(where, limitFlags);
    const expectUnderCap = cap(client, (limit * MIB) / 1e6 + OVERHEAD_MB);
    const result = client.call("hang", {}, "large");
    await where.reached("hang");
    process.kill(where.starts()[0].pid, "SIGUSR2");
    expect([(await result).isError, textOf(await result)]).toEqual([true, expect.stringMatching(namesTheLimit)]);
    expect([await client.text("count"), where.starts().length]).toEqual(["1", 1]);
    expectUnderCap();
  });

  test("past 10,000 held requests each further one fails at once, and the held ones are served", async () => {
    const where = project();
    const client = await holding(where);
    const expectUnderCap = cap(client, OVERHEAD_MB);
    const held = Array.from({ length: 10_000 }, () => client.text("count"));
    for (let batch = 0; batch < 100; batch++) {
      const refused = new Set(await Promise.all(Array.from({ length: 1000 }, () => client.text("count"))));
      expect([...refused]).toEqual([expect.stringMatching(/limit is 10000 requests[\s\S]*did not reach the server/)]);
    }
    expect((await client.request("resources/subscribe", { uri: "a:b" })).error.message).toContain("limit is 10000");
    where.release("start");
    expect(await Promise.all(held)).toEqual(held.map((_, index) => String(index + 1)));
    expectUnderCap();
  });

  test("past 256 MiB of held requests each further one fails at once, and a cancellation makes room", async () => {
    const where = project();
    const client = await holding(where);
    const expectUnderCap = cap(client, HELD_MB + OVERHEAD_MB);
    // With their envelopes, 64 would be just too many.
    for (let index = 0; index < 63; index++) await sendLarge(client, `held ${index}`, 4);
    for (let index = 0; index < (SOAK ? 200 : 2); index++) {
      await sendLarge(client, `refused ${index}`, 4);
      expect(textOf((await answerTo(client, `refused ${index}`)).result)).toMatch(/Too many held.*256 MiB/);
    }
    for (let index = 1; index < 63; index++)
      client.send({ method: "notifications/cancelled", params: { requestId: `held ${index}` } });
    await sendLarge(client, "late", 4);
    where.release("start");
    for (const id of ["held 0", "late"]) expect(textOf((await answerTo(client, id)).result)).toBe("two");
    expectUnderCap();
  });

  test("a server that stops reading is sent at most 256 MiB, and can still be restarted", async () => {
    const where = project();
    const client = await proxy(where);
    const expectUnderCap = cap(client, HELD_MB + OVERHEAD_MB);
    process.kill(where.starts()[0].pid, "SIGSTOP");
    const count = SOAK ? 256 : 70;
    for (let index = 1; index <= count; index++) await sendLarge(client, `call ${index}`, 4);
    expect(textOf((await answerTo(client, `call ${count}`)).result)).toMatch(/stopped reading.*256 MiB/);
    process.kill(where.starts()[0].pid, "SIGKILL");
    await answerTo(client, "call 1");
    await client.restart();
    expect(await client.text("count")).toBe("1");
    expect(client.messages.filter(({ id }) => typeof id === "string")).toHaveLength(count);
    expectUnderCap();
  });

  test("with nobody reading stderr, the log keeps its last 10,000 lines of 5,000 characters", async () => {
    const lines = SOAK ? 200_000 : 30_000;
    const where = project();
    const client = await proxy(where);
    const expectUnderCap = cap(client, LOG_MB + OVERHEAD_MB);
    client.child.stderr.pause();
    where.edit(source({}, { before: numberedLines("stderr", lines, 6000) }));
    await client.restart();
    const logs = async (query) =>
      (await client.call("get_server_logs", query)).content.map(({ text }) => text).join("\n");
    await expect.poll(() => logs({ grep: `^line ${lines - 1} ` })).toMatch(/\] (?=line).{5000}\.\.\. \(truncated\)\n/);
    const oldest = await logs({ since: 0 });
    expect(oldest).toMatch(/\d+ lines after since=0 are no longer kept/);
    // A few of the 10,000 are our own.
    expect(lines - Number(/\] line (\d+)/.exec(oldest)[1])).toSatisfy((kept) => kept > 9990 && kept <= 10_000);
    expect(await client.text("version")).toBe("one");
    expectUnderCap();

    client.child.stdin.end();
    expect(await client.exited).toBe(0);
  });

  test.each([
    ["a crash", "server.mjs", /exited with code 1[\s\S]*earlier lines: see get_server_logs[\s\S]*\nline 99999 /],
    ["a build", "build.mjs", /The build failed[\s\S]*\nline 0 [\s\S]*more lines: see get_server_logs/],
  ])("the evidence of %s is cut to about 8 KiB, and says where the rest is", async (_, file, evidence) => {
    const where = project(source(), { "build.mjs": "" });
    const client = await proxy(where, ["--build", `"${NODE}" build.mjs`]);
    const expectUnderCap = cap(client, OVERHEAD_MB);
    where.write(file, `${numberedLines("stderr", 100_000, 100)} process.exit(1);`);
    for (const text of [await client.text("restart_server"), await client.text("version")]) {
      expect(text).toMatch(evidence);
      expect(text.length).toBeLessThan(9 * 1024);
    }
    expectUnderCap();
  });

  test.each([
    [200, 1e6],
    ...(SOAK
      ? [
          [25, 8e6],
          [2000, 1e5],
        ]
      : []),
  ])("a client that stops reading, with %i results of %i bytes pending, loses none", async (count, bytes) => {
    const where = project();
    const client = await proxy(where);
    const expectUnderCap = cap(client, 110);
    client.child.stdout.pause();
    const results = Array.from({ length: count }, () => client.call("big", { bytes }));
    client.call("stderr", { line: "all written" });
    await client.logged(/all written/);
    await stopsReading(client.child.pid);
    expectUnderCap();
    liftMemoryCap(client.child.pid);
    client.child.stdout.resume();
    expect(new Set((await Promise.all(results)).map((result) => textOf(result).length))).toEqual(new Set([bytes]));
    expect(peakMB(client.child.pid)).toBeLessThan(OVERHEAD_MB);
  });

  test("a client that stops reading and goes on asking for 200 MB of our own answers loses none", async () => {
    const client = await proxy(project());
    await client.call("stderr", { line: `${"x".repeat(4000)}\n`.repeat(6) });
    await expect.poll(async () => (await client.text("get_server_logs")).length).toBeGreaterThan(20_000);
    const expectUnderCap = cap(client, 110);
    client.child.stdout.pause();
    const results = Array.from({ length: 10_000 }, () => client.call("get_server_logs"));
    await stopsReading(client.child.pid);
    expectUnderCap();
    liftMemoryCap(client.child.pid);
    client.child.stdout.resume();
    expect((await Promise.all(results)).every((result) => textOf(result).length > 20_000)).toBe(true);
  });
});

test("a closed stderr is survived", async () => {
  const client = await proxy(project());
  client.child.stderr.destroy();
  await client.call("stderr", { line: "to nobody" });
  await client.restart();
  expect(await client.text("get_server_logs")).toContain("to nobody");
});

test.runIf(LINUX && existsSync("/dev/full"))(
  "a full disk under the log file is explained once, and survived",
  async () => {
    const client = await proxy(project(), ["--log-file", "/dev/full"]);
    await client.restart();
    const descriptors = descriptorCount(client.child.pid);
    for (let round = 0; round < 8; round++) await client.restart();
    expect(await client.text("version")).toBe("one");
    await expect.poll(() => descriptorCount(client.child.pid)).toBeLessThanOrEqual(descriptors);
    await expect.poll(() => client.stderr.match(/Server ready/g)).toHaveLength(10);
    expect(client.stderr.match(/Cannot write to the log file \/dev\/full \(ENOSPC/g)).toHaveLength(1);
  },
);

describe.runIf(process.platform !== "win32")("a deleted working folder", () => {
  test.each([
    ["the server's", "app", ["-w", "app"]],
    ["the server's, with the folder above it", "group", ["-w", "group/app"]],
    ["the server's, when polling", "app", ["-w", "app", "--poll"]],
    ["the server's, with a spare in it", "app", ["-w", "app", "--warm"]],
    ["both the server's and reloaderoo's own", ".", ["-w", "."]],
  ])("%s: calls say so, and saves count again once it is back", async (_, deleted, flags) => {
    const file = `${flags[1]}/server.mjs`;
    const where = project(null, { [file]: source() });
    const client = await proxy(where, ["--watch", ".", "--log-file", "../log", ...flags]);
    if (flags.includes("--warm")) await client.logged(/spare is ready/);
    expect(await client.text("version")).toBe("one");
    rmSync(where.path(deleted), { recursive: true });
    expect(await client.text("version")).toContain(`Working directory does not exist: ${where.path(flags[1])}`);
    for (const version of ["two", "three"]) {
      where.write(file, source({ version }));
      expect(await client.text("version"), client.stderr).toBe(version);
    }
  });

  test("one that is replaced from above, as by a fresh clone, is followed", async () => {
    const where = project(null, { "group/app/server.mjs": source() });
    const client = await proxy(where, ["--watch", ".", "-w", "group/app"]);
    expect(await client.text("version")).toBe("one");
    renameSync(where.path("group"), where.path("old"));
    for (const version of ["two", "three"]) {
      where.write("group/app/server.mjs", source({ version }));
      expect(await client.text("version")).toBe(version);
    }
  });

  test("reloaderoo's own alone makes no difference", async () => {
    const where = project();
    mkdirSync(where.path("../own"));
    const flags = ["-w", "../project", "--watch", ".", "--build", "true", "--warm", "--log-file", "../log"];
    const client = await proxy({ ...where, dir: where.path("../own") }, flags);
    rmSync(where.path("../own"), { recursive: true });
    where.edit({ version: "two" });
    expect(await client.text("version")).toBe("two");
    await client.restart();
    const pid = await client.text("pid");
    client.child.stdin.end();
    expect(await client.exited).toBe(0);
    await expectGone([pid]);
  });

  test.each([[["--", ...SERVER]], [["dev"]], [["processes"]], [["inspect", "ping", "--", ...SERVER]]])(
    "one that is gone before the start is explained: %j",
    async (args) => {
      const started = startProcess(["sh", "-c", 'rmdir "$PWD" && exec "$@"', "sh", ...COMMAND, ...args], project(null));
      await started.closed;
      expect([await started.exited, started.stderr]).toEqual([1, expect.stringMatching(/directory.*deleted/)]);
      expect(started.stderr).not.toMatch(/\n\s+at /);
    },
  );
});

/** The limit is that of a new user namespace, so the machine's own is untouched. */
const withWatches = (count, command) => [
  ...["unshare", "--user", "--map-current-user", "--keep-caps", "sh", "-c"],
  `echo ${count} > /proc/sys/user/max_inotify_watches && exec "$@"`,
  ...["sh", ...command],
];
const [unshare, ...probe] = withWatches(1, ["true"]);

describe.runIf(LINUX && spawnSync(unshare, probe).status === 0)("exhausted file watches", () => {
  const watching = (where, count) =>
    rawClient(startProcess(withWatches(count, [...COMMAND, "--watch", ".", "--", ...SERVER]), where)).initialize();
  const EXPLAINED = /no more file watches.*files are polled.*max_user_watches/g;

  // The project takes one, and so does each folder above it.
  test.each([0, 1, 2])("with %i at the start, saves are seen and nothing piles up", async (count) => {
    const where = project();
    const client = await watching(where, count);
    expect(await client.text("version")).toBe("one");
    const descriptors = descriptorCount(client.child.pid);
    for (const version of ["two", "three", "four"]) {
      where.edit({ version });
      expect(await client.text("version")).toBe(version);
    }
    await expect.poll(() => descriptorCount(client.child.pid)).toBeLessThanOrEqual(descriptors);
    expect(client.stderr.match(EXPLAINED)).toHaveLength(1);
  });

  test("a save made just as they run out is not missed", async () => {
    const where = project();
    const client = await watching(where, 8);
    expect(await client.text("version")).toBe("one");
    // Stopped, it finds the new folders and the save all at once, as it would after a checkout.
    client.child.kill("SIGSTOP");
    for (let index = 0; index < 20; index++) mkdirSync(where.path(`folder-${index}`));
    where.edit({ version: "two" });
    client.child.kill("SIGCONT");
    expect(await client.text("version")).toBe("two");
    where.edit({ version: "three" });
    expect(await client.text("version")).toBe("three");
    expect(client.stderr.match(EXPLAINED)).toHaveLength(1);
  });
});
