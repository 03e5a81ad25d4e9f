import fc from "fast-check";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { HEALTHY_UPTIME_MS } from "../src/supervisor/retries.ts";
import { World } from "./support/simulation.ts";

const SCHEDULES_PER_ERA = process.env.SOAK ? 50_000 : 1500;
const GOOD = { start: "ok", buildMs: 10, startMs: 10, stopMs: 10, lastWordsMs: 1 };

beforeAll(async () => {
  await import("../src/proxy/tools/restart-report.ts");
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "setImmediate", "performance", "Date"] });
});
afterAll(() => vi.useRealTimers());

const ms = fc.constantFrom(0, 0, 1, 10, 14, 20, 100, 300, 1100, 6000, 40_000);
const brief = fc.constantFrom(0, 1, 10, 100, 600);
const code = fc.record({
  start: fc.constantFrom("ok", "ok", "ok", "ok", "fails to build", "crash", "hang"),
  buildMs: brief,
  startMs: fc.oneof(brief, fc.constant(9000)),
  stopMs: brief,
  lastWordsMs: brief,
});
const behaviour = fc.constantFrom(
  "quick",
  "quick",
  "slow",
  "slow",
  "sample",
  "sample",
  "partial",
  "hang",
  "twice",
  "noisy",
  "crash",
  "freeze",
);
const step = (weight, name, ...values) => ({ weight, arbitrary: fc.tuple(fc.constant(name), ...values) });
const steps = fc.array(
  fc.oneof(
    step(8, "call", behaviour, ms, fc.nat(40)),
    step(7, "wait", ms),
    step(3, "save", code, brief),
    step(2, "restart", code, fc.boolean()),
    step(2, "cancel", fc.nat()),
    step(2, "answer", fc.nat()),
    step(1, "subscribe"),
    step(1, "list"),
    step(1, "kill"),
    step(1, "garbage"),
  ),
  { maxLength: 30, size: "max" },
);

/** Too rare for a short run to come upon. Here a server dies in the instant between its handshake and being ready. */
const RARE_SCHEDULES = [
  [
    { ...GOOD, buildMs: 0, startMs: 9000, stopMs: 600, lastWordsMs: 0 },
    false,
    [
      ["restart", { ...GOOD, buildMs: 0, startMs: 600, stopMs: 0, lastWordsMs: 0 }, false],
      ["wait", 100],
      ["call", "quick", 0, 0],
      ["wait", 1100],
      ["kill"],
      ["wait", 1100],
    ],
  ],
];

const ACTIONS = {
  call: (world, ...how) => world.call(...how),
  wait: (world, duration) => world.wait(duration),
  save: (world, ...how) => world.save(...how),
  restart: (world, ...how) => world.restart(...how),
  answer: (world, index) => world.answerQuestion(index),
  list: (world) => world.request("tools/list", {}),
  kill: (world) => world.server?.die(),
  garbage: (world) => world.toProxy.write('{"jsonrpc":"2.0","id":\n'),
  subscribe: (world) =>
    world.stateless
      ? world.request("subscriptions/listen", { notifications: { toolsListChanged: true } })
      : world.request("resources/subscribe", { uri: `note://${world.requests.size}` }),
  cancel(world, index) {
    const open = [...world.requests.values()].filter(({ answers, cancelled }) => answers.length === 0 && !cancelled);
    // A restart that is withdrawn before it is read promises nothing.
    const request = open.filter(({ params }) => params.name !== "restart_server").at(-1 - (index % 3));
    if (request) world.cancel(request);
  },
};

/** Whatever has happened, one good save mends it, and then every request is accounted for. */
async function expectRecovery(world) {
  // Requests that are still held would otherwise crash or freeze the mended server.
  for (let round = 0; round === 0 || !world.calm; round++) {
    world.save(GOOD, 0);
    await world.wait(60_000);
    const last = world.call("quick");
    await world.wait(100);
    const hanging = [...world.requests.values()].some(
      ({ method, answers, cancelled }) => method !== "subscriptions/listen" && !cancelled && answers.length === 0,
    );
    // A restart's report is imported in real time.
    if (hanging) await vi.dynamicImportSettled();
    world.calm = round === 3 || (!hanging && last.answers[0].result.version === world.disk.version);
    if (world.calm) expect(last.answers).toMatchObject([{ result: { version: world.disk.version } }]);
  }
  for (const { id, method, params, answers, cancelled, acknowledged } of world.requests.values()) {
    const listens = method === "subscriptions/listen";
    world.check(
      cancelled ? answers.length <= 1 : answers.length === (listens ? 0 : 1),
      `${method} ${id} got ${answers.length} answers`,
    );
    if (listens)
      world.check(
        cancelled ? acknowledged <= 1 : acknowledged === 1,
        `listen ${id} got ${acknowledged} acknowledgements`,
      );
    if (listens)
      world.check(world.server.subscriptions.has(id) === !cancelled, `the server is wrong about listen ${id}`);
    if (params.uri && answers[0]?.result)
      world.check(world.server.subscriptions.has(params.uri), `${params.uri} was not renewed`);
  }
}

async function finish(world) {
  const closed = world.proxy.supervisor.close();
  await world.wait(2000);
  await closed;
  vi.clearAllTimers();
}

test.each([
  ["handshake", false],
  ["stateless", true],
])("the promises hold under any schedule, in the %s era", { timeout: 3_600_000 }, async (_, stateless) => {
  const seen = { fresh: 0, refused: 0, servers: 0 };
  await fc.assert(
    fc.asyncProperty(code, fc.boolean(), steps, async (first, autoRestart, schedule) => {
      const world = new World({ stateless, code: first, settings: { autoRestart } });
      try {
        await world.connect();
        for (const [name, ...values] of schedule) await ACTIONS[name](world, ...values);
        for (const { answers } of world.requests.values()) {
          seen.fresh += answers[0]?.result?.version > 0;
          seen.refused += answers[0]?.result?.isError === true;
        }
        seen.servers += world.servers.length;
        await expectRecovery(world);
      } finally {
        await finish(world);
      }
      expect([world.violations, world.server, world.unfinishedOutput()]).toEqual([[], undefined, ""]);
    }),
    { seed: 20270102, numRuns: SCHEDULES_PER_ERA, examples: RARE_SCHEDULES },
  );
  // The schedules must really reach reloads and failures.
  for (const count of Object.values(seen)) expect(count).toBeGreaterThan(SCHEDULES_PER_ERA / 10);
});

test("the count of automatic restarts starts anew after a healthy spell", async () => {
  const world = new World({ stateless: false, code: GOOD, settings: { maxRestarts: 1 } });
  await world.connect();
  const survivesAfter = async (uptimeMs) => {
    await world.wait(uptimeMs);
    world.server.die();
    await world.wait(1500);
    return world.server !== undefined;
  };
  expect([await survivesAfter(0), await survivesAfter(HEALTHY_UPTIME_MS), await survivesAfter(0)]).toEqual([
    true,
    true,
    false,
  ]);
  await finish(world);
});

test("the events tell a call's client, server and times, with the reload between two calls", async () => {
  const world = new World({ stateless: false, code: GOOD });
  await world.connect();
  const seen = [];
  const unsubscribe = world.events.subscribe({
    request: ({ client, call, at }) => seen.push([client, call.id, at]),
    requestEnd: ({ client, call, generation, response, at }) => {
      const [, , startedAt] = seen.find((each) => each[1] === call.id);
      seen.push(
        `${client}: server ${generation} answered ${response.get("result", "version")} in ${at - startedAt} ms`,
      );
    },
    phase: ({ phase }) => seen.push(phase),
    log: ({ stream, text }) => text.startsWith("Server ready") && seen.push(`${stream} log`),
    notification: ({ generation, notification }) => seen.push(`server ${generation}: ${notification.method}`),
  });
  world.call("slow", 30);
  await world.wait(100);
  world.save(GOOD, 0);
  await world.wait(1000);
  world.call("slow", 20);
  world.server.write('{"jsonrpc":"2.0","method":"notifications/message"}\n');
  await world.wait(100);
  expect(seen.filter((each) => typeof each === "string")).toEqual([
    "editor 1: server 1 answered 0 in 30 ms",
    ...["waiting", "building", "draining", "stopping", "starting", "system log", "ready"],
    "server 2: notifications/message",
    "editor 1: server 2 answered 1 in 20 ms",
  ]);
  unsubscribe();
  expect(world.events.emit).toEqual({});
  await finish(world);
});
