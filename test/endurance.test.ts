import { renameSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { project } from "./support/project.ts";
import { rawProxy } from "./support/raw-client.ts";
import { descriptorCount, LINUX, peakMB, processesOf, residentMB } from "./support/resources.ts";
import { LONG, report, SOAK } from "./support/soak.ts";

const RELOADS = SOAK ? 1000 : 20;
const CALLS_PER_RELOAD = SOAK ? 100 : 200;
const SAMPLES = SOAK ? 20 : 4;
/** The heap of a young process is still finding its size. */
const WARM_UP_SAMPLES = SAMPLES / 2;
/** What is still in use after a full collection may grow by this much, for compiled code and the log's lines. */
const MAX_LIVE_GROWTH_MB = 3;
const MAX_RESIDENT_GROWTH_MB = 10;
/** Calls and lists are large enough that keeping either would pass that bound within the short run. */
const PADDING = "x".repeat(SOAK ? 0 : 1600);
const PROBE = fileURLToPath(new URL("fixtures/live-memory.cjs", import.meta.url));

/** Its version comes from an unwatched file, so that a restart can be told from a save. */
const server = (era) => `import { readFileSync } from "node:fs";
import dependency from "dependency";
import { serve } from "${new URL("fixtures/scripted.mjs", import.meta.url)}";
const tools = [{ name: "version", description: "x".repeat(${PADDING.length * 400}), inputSchema: { type: "object" } }];
serve({ era: "${era}", tools, version: readFileSync("../version", "utf8") });`;

function expectEachOnce(ids, wanted, what) {
  const counts = new Map(wanted.map((id) => [id, 0]));
  for (const id of ids) counts.set(id, counts.get(id) + 1);
  expect(
    [...counts].filter(([, count]) => count !== 1),
    what,
  ).toEqual([]);
}

const median = (numbers) => numbers.toSorted((a, b) => a - b)[Math.floor(numbers.length / 2)];

test.runIf(LINUX).each([
  ["cold", "handshake"],
  ["cold", "stateless"],
  ["warm", "handshake"],
])(
  `%s, %s era: ${RELOADS * CALLS_PER_RELOAD} calls across ${RELOADS} reloads run once each, and nothing piles up`,
  LONG,
  async (mode, era) => {
    const warm = mode === "warm";
    const where = project(server(era), { "../version": "0", "node_modules/dependency/index.js": "" });
    const client = rawProxy(where, ["--watch", ".", warm ? "--warm" : "--no-warm"], {
      stateless: era === "stateless",
      env: { NODE_OPTIONS: `--require "${PROBE}"`, BUN_OPTIONS: `--preload ${PROBE}` },
    });
    if (era === "handshake") await client.initialize();
    expect(await client.toolNames()).toContain("restart_server");
    const { pid } = client.child;

    const sent = [];
    const halfOfTheCalls = () =>
      Promise.all(
        Array.from({ length: CALLS_PER_RELOAD / 2 }, async () => {
          const id = `call ${sent.length}`;
          sent.push(id);
          // Some are still at work when the reload begins.
          const result = await client.call(sent.length % 10 ? "version" : "sleep", { ms: 5, PADDING }, id);
          return result.content?.[0].text ?? result;
        }),
      );
    const save = () => {
      where.write("../draft", `${server(era)} // ${sent.length}`);
      renameSync(where.path("../draft"), where.path("server.mjs"));
    };
    /** Waits until only the proxy, its watchdog, the server and any spare are there. */
    async function atRest() {
      await expect.poll(() => processesOf(where, pid)).toHaveLength(warm ? 4 : 3);
      const logged = client.stderr.length;
      const memory = residentMB(pid);
      process.kill(pid, "SIGUSR2");
      const liveBytes = () => /live bytes: (\d+)\n/.exec(client.stderr.slice(logged))?.[1];
      await expect.poll(liveBytes).toBeDefined();
      return { memory, live: liveBytes() / 1e6, descriptors: descriptorCount(pid) };
    }

    const samples = [];
    for (let round = 1; round <= RELOADS; round++) {
      const logged = client.stderr.length;
      const before = halfOfTheCalls();
      where.write("../version", String(round));
      const reloaded = round % 2 ? save() : client.restart();
      const after = halfOfTheCalls();
      expect((await before).filter((version) => ![`${round - 1}`, `${round}`].includes(version))).toEqual([]);
      expect(new Set(await after)).toEqual(new Set([`${round}`]));
      await reloaded;

      const sampling = round % (RELOADS / SAMPLES) === 0;
      // The other reloads come while there is no spare yet.
      if (warm && (sampling || round % 7 > 0))
        await expect.poll(() => client.stderr.slice(logged)).toMatch(/Server ready[\s\S]*spare is ready/);
      if (sampling) samples.push(await atRest());
    }

    const ours = (messages) => messages.map(({ id }) => id).filter((id) => typeof id === "string");
    expectEachOnce(ours(client.messages), sent, "answers");
    expectEachOnce(ours(where.received("tools/call")), sent, "deliveries");
    const starts = where.starts().length;
    const warmStarts = client.stderr.match(/from the warm spare/g)?.length ?? 0;
    expect(starts).toBeGreaterThan(RELOADS);
    expect(warmStarts > RELOADS / 2).toBe(warm);
    expect(client.stderr).not.toMatch(/Warning|\[(WARNING|ERROR)/);

    const memory = samples.map((sample) => Math.round(sample.memory));
    const descriptors = samples.map((sample) => sample.descriptors);
    report(
      `${mode}, ${era}: ${sent.length} calls, ${starts} starts (${warmStarts} warm), peak ${Math.round(peakMB(pid))} MB
  MB at rest: ${memory.join(" ")}
  MB in use: ${samples.map(({ live }) => live.toFixed(1)).join(" ")}
  descriptors: ${descriptors.join(" ")}`,
    );
    await expect.poll(() => descriptorCount(pid)).toBeLessThanOrEqual(descriptors[0]);
    const settled = memory.slice(WARM_UP_SAMPLES);
    const [earlier, later] = [settled.slice(0, settled.length / 2), settled.slice(settled.length / 2)];
    if (SOAK) expect(median(later) - median(earlier)).toBeLessThan(MAX_RESIDENT_GROWTH_MB);
    expect(samples.at(-1).live - samples[WARM_UP_SAMPLES - 1].live).toBeLessThan(MAX_LIVE_GROWTH_MB);
    expect(peakMB(pid)).toBeLessThan(150);
  },
);
