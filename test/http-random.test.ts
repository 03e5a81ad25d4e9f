import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { seeded } from "./fixtures/random-writes.mjs";
import { textOf } from "./support/command.ts";
import {
  eventsOf,
  listening,
  ON_PORT,
  open,
  plainHttp,
  RESUMES,
  rawSession,
  runServer,
  stateless,
  URL_FLAG,
} from "./support/http.ts";
import { freePort, project, SERVER, source } from "./support/project.ts";
import { LINUX, processesOf } from "./support/resources.ts";
import { LONG, report, SOAK } from "./support/soak.ts";

/** `SEED=7` repeats one run, and `SEED=7 SEEDS=20` goes on from there. The processes' timing is not repeated. */
const FIRST_SEED = Number(process.env.SEED ?? 1);
const SEEDS = Number(process.env.SEEDS ?? (SOAK && !process.env.SEED ? 30 : 1));
const seeds = Array.from({ length: SEEDS }, (_, index) => FIRST_SEED + index);
const ROUNDS = SOAK ? 40 : 16;
const STEPS = 12;
const OWNED = ["--watch", "server.mjs", "--restart-delay", "0"];

/** `changes` must cost no call its result. `faults` may fail the calls of their round, though never leave one unanswered. */
const SETUPS = {
  "a server on stdio": {
    code: (options) => source({ era: "both", ...options }),
    args: () => [...OWNED, "--", ...SERVER],
    changes: ["save", "restart_server"],
    faults: ["crash"],
  },
  "an HTTP server": {
    code: plainHttp,
    args: () => [...OWNED, ...URL_FLAG, "--", ...ON_PORT],
    changes: ["save", "restart_server", "forget"],
    faults: ["crash", "drop"],
  },
  "an HTTP server that something else runs": {
    code: plainHttp,
    args: (port) => ["--url", `http://127.0.0.1:${port}/mcp`],
    changes: ["restart_server", "forget"],
    faults: ["drop", "replace"],
    isExternal: true,
  },
};

/** The answers that one request gets. Undefined if the client has left it with no way back. */
async function answersTo(url, request, { leavesAfterMs = undefined, readsAfterMs = 0 }) {
  const events = [];
  const read = async (opened) => {
    const response = await opened;
    await sleep(readsAfterMs);
    for await (const event of eventsOf(response)) events.push(event);
  };
  const opened = open(url, request);
  const answers = () => events.flatMap(({ message }) => (message && !message.method ? message : []));
  let hasLeft = false;
  if (leavesAfterMs !== undefined)
    setTimeout(() => {
      hasLeft = true;
      opened.destroy();
    }, leavesAfterMs);
  await read(opened).catch((error) => {
    if (!hasLeft) throw error;
  });
  if (!hasLeft || answers().length > 0) return answers();
  const id = events.at(-1)?.id;
  if (!id) return undefined;
  await read(open(url, { headers: { ...request.headers, "last-event-id": id } }));
  return answers();
}

describe.each(Object.entries(SETUPS))("clients of both eras in front of %s", LONG, (name, setup) => {
  test.each(seeds)("get fresh answers, one each, and no call runs twice (seed %i)", async (seed) => {
    const random = seeded(seed);
    const pick = (items) => items[random(items.length)];
    const [where, port] = [project(setup.code({ version: "0" })), await freePort()];
    let external = setup.isExternal && (await runServer(where, port));
    const started = await listening(where, ["--listen", "0", ...setup.args(port)]);
    const { url } = started;
    const sessions = [await rawSession(url, RESUMES), await rawSession(url, RESUMES), await rawSession(url)];
    await open(url, { headers: sessions[0].headers });
    const clients = [
      ...sessions.map(({ headers, callOf }) => (tool, args) => ({ headers, message: callOf(tool, args) })),
      // These cannot be told apart, and all their requests have one id.
      ...Array(2).fill((tool, args) => stateless("tools/call", { name: tool, arguments: args })),
    ];

    let version = 0;
    const calls = [];
    async function call(mayFail, client = pick(clients)) {
      const made = { tag: calls.length, oldest: version, mayFail, answers: undefined, id: undefined };
      calls.push(made);
      const request = client("sleep", { ms: pick([0, 0, 20, 150]), tag: made.tag });
      const manner = pick([{}, {}, { leavesAfterMs: random(150) }, { readsAfterMs: random(200) }]);
      made.answers = await answersTo(url, request, manner);
      made.id = request.message.id;
    }
    const save = () => where.edit(setup.code({ version: String(++version) }));
    async function act(action) {
      if (action === "save") return save();
      if (action !== "replace") return expect(await answersTo(url, pick(clients)(action, {}), {})).toHaveLength(1);
      await external.kill();
      save();
      external = await runServer(where, port);
    }

    for (let round = 0; round < ROUNDS; round++) {
      const hasFault = round % 3 === 1;
      const actions = new Map([
        [random(STEPS), pick(setup.changes)],
        [random(STEPS), pick(hasFault ? setup.faults : setup.changes)],
      ]);
      const running = [];
      for (let step = 0; step < STEPS; step++) {
        if (actions.has(step)) running.push(act(actions.get(step)));
        running.push(call(hasFault));
        // The moments are the random input.
        await sleep(pick([0, 0, 5, 30]));
      }
      await Promise.all(running);
    }

    expect(calls.filter(({ id, answers }) => answers && (answers.length !== 1 || answers[0].id !== id))).toEqual([]);
    const runs = where.calls("sleep").map(({ params }) => params.arguments.tag);
    expect(runs.filter((tag, index) => runs.indexOf(tag) !== index)).toEqual([]);
    const answered = calls.flatMap(({ answers, ...made }) => (answers ? { ...made, ...answers[0] } : []));
    const hasFailed = ({ result }) => !result || result.isError;
    expect(answered.filter((made) => hasFailed(made) && !made.mayFail)).toEqual([]);
    const served = answered.filter((made) => !hasFailed(made));
    expect(
      served.filter(({ tag, oldest, result }) => !(Number(textOf(result)) >= oldest && runs.includes(tag))),
    ).toEqual([]);
    expect(served.length).toBeGreaterThan(calls.length / 2);
    expect(started.stderr).not.toMatch(/internal error|Warning:/);
    report(`${name}, seed ${seed}: ${calls.length} calls, ${answered.length} awaited, ${served.length} served`);

    if (external) await external.kill();
    started.child.kill();
    expect(await started.exited).toBe(0);
    if (LINUX) await expect.poll(() => processesOf(where, started.child.pid)).toEqual([]);
  });
});
