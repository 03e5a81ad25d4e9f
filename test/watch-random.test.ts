import { chmodSync, renameSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import { expect, test } from "vitest";
import { inTurn, seeded } from "./fixtures/random-writes.mjs";
import { initialised, stateful } from "./support/dev.ts";
import { LONG, SOAK } from "./support/soak.ts";

/** `SEED=7` repeats one run, and `SEED=7 SEEDS=20` goes on from there. The processes' timing is not repeated. */
const FIRST_SEED = Number(process.env.SEED ?? 1);
const SEEDS = Number(process.env.SEEDS ?? (SOAK && !process.env.SEED ? 50 : 1));
const ROUNDS = SOAK ? 30 : 8;
const WRITES = new URL("fixtures/random-writes.mjs", import.meta.url);

/** Each file holds a number, which an edit raises. */
const FILES = {
  "src/value.js": (number) => `export default ${number};`,
  "prompt.md": String,
  "local.json": String,
  "ignored/deep.ini": String,
  "shared.txt": String,
};
const NAMES = Object.keys(FILES);

const server = (seed) =>
  stateful(
    `JSON.stringify([value, ...["prompt.md", "local.json", "ignored/deep.ini"].map((name) => Number(read(name))), shared])`,
    `import value from "./value.js";
    import { keepWriting } from "${WRITES}";
    const { shared, leave } = await keepWriting(${seed} + fs.statSync(process.env.JOURNAL).size);`,
  ).replace('"close", process.exit', '"close", leave');

const builder = (seed) => `import fs from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import { seeded, writeSomehow } from "${WRITES}";
const random = seeded(${seed} + fs.statSync(process.env.JOURNAL).size);
await writeSomehow(random, "src/generated.js", "// " + random(1e6));
if (random(2)) fs.rmSync("dist", { recursive: true, force: true });
fs.mkdirSync("dist", { recursive: true });
for (const name of ["server.js", "value.js", "generated.js"]) {
  const text = fs.readFileSync("src/" + name, "utf8");
  await pause(random(30));
  await writeSomehow(random, "dist/" + name, text);
}`;

/** Its pauses wait for nothing. They are random input, which moves each step to another phase of a reload. */
async function play(seed, hasBuild) {
  const random = seeded(seed);
  const { where, client } = await initialised(
    {
      ...Object.fromEntries(NAMES.map((name) => [name, FILES[name](0)])),
      "src/server.js": server(seed),
      "exports/0.csv": "",
      ".gitignore": "local.json\nignored\ndist\n",
      "../journal": "",
      ...(hasBuild && { "build.mjs": builder(seed) }),
    },
    hasBuild ? { main: "dist/server.js", scripts: { build: "node build.mjs" } } : { main: "src/server.js" },
  );
  const numbers = NAMES.map(() => 0);
  const story = (what) => `Seed ${seed}: ${what}\n${client.stderr.slice(-2000)}`;

  function save(name, text, byRename) {
    where.write(byRename ? `${name}.tmp` : name, text);
    if (byRename) renameSync(where.path(`${name}.tmp`), where.path(name));
  }

  async function edit() {
    const [index, byRename] = [random(NAMES.length), random(2)];
    const name = NAMES[index];
    const write = () => save(name, FILES[name](++numbers[index]), byRename);
    // An edit that the server overwrites in the same instant is lost whatever we do.
    await (name === "shared.txt" ? inTurn(where.path("../lock"), write) : write());
  }

  /** A plain save empties the file for a moment, which is a change to a build or a server that reads it just then. */
  function changeNothing(mayEmpty) {
    const name = NAMES[random(NAMES.length - 1)];
    if (random(3) === 0) chmodSync(where.path(name), random(2) ? 0o600 : 0o644);
    else save(name, where.read(name), random(2) || !mayEmpty);
  }

  async function call(ms) {
    const earlier = [...numbers];
    const text = await client.evaluate(`await pause(${ms}); return answer`);
    // Saves in three builds or starts in a row fail the waiting calls, and the next one tries again.
    if (NAMES.some((name) => text.includes(`${name} keeps changing`))) return call(ms);
    expect(text, story("a call failed")).toMatch(/^\[/);
    const stale = NAMES.filter((_, index) => !(JSON.parse(text)[index] >= earlier[index]));
    expect(stale, story(`the answer ${text} is older than [${earlier}]`)).toEqual([]);
  }

  for (let round = 0; round < ROUNDS; round++) {
    const calls = [];
    for (let steps = 1 + random(6); steps > 0; steps--) {
      if (random(4) > 0) await edit();
      else changeNothing(false);
      if (random(2)) calls.push(call(random(2) * random(150)));
      calls.at(-1)?.catch(() => {});
      if (random(3) > 0) await pause(random(120));
    }
    await Promise.all(calls);
    await call(0);

    const starts = where.starts().length;
    for (let steps = 1 + random(4); steps > 0; steps--) {
      changeNothing(true);
      await (random(2) ? call(random(50)) : pause(random(80)));
    }
    await call(0);
    expect(where.starts().length, story("a restart without an edit")).toBe(starts);
  }
}

const seeds = Array.from({ length: SEEDS }, (_, index) => FIRST_SEED + index);

test.each(seeds)("answers reflect all earlier edits, and only edits restart the server: seed %i", LONG, (seed) =>
  play(seed, false),
);

test.each(seeds)("the same holds with a build that writes among the sources: seed %i", LONG, (seed) =>
  play(seed, true),
);
