import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { RawClient } from "../raw-client.ts";
import type { Probe, Row } from "../row.ts";
import { scratchFolder } from "../scratch.ts";
import type { Subject, Words } from "../subjects.ts";

const FLOOD_MB = 100;
const now = () => performance.timeOrigin + performance.now();
const SAY_READY = 'console.log("ready at", performance.timeOrigin + performance.now()); setInterval(() => {}, 1000);';
const FLOOD = `
  const block = Buffer.from("GET /assets/index.js 200 in 3 ms, served from the cache of the dev server\\n".repeat(1000));
  for (let sent = 0; sent < ${FLOOD_MB}e6; sent += block.length) await new Promise((done) => process.stdout.write(block, done));`;

/** `figure` turns the text of a `restart_process` result into the sample. */
async function restarting({ role, prefix }: Subject, code: string, figure: (text: string) => number) {
  if (role !== "contender") return undefined;
  const config = join(scratchFolder(), "rewatch.config.json");
  const app = { command: process.execPath, args: ["--input-type=module", "-e", code], readyPattern: "^ready at" };
  writeFileSync(config, JSON.stringify({ processes: { app } }));
  const client = await RawClient.connect([...prefix, "processes", "--config", config] as unknown as Words, {
    expectedTool: "stop_all",
  });
  const probe: Probe = {
    sample: async () => figure((await client.call("restart_process", { name: "app" })).text),
    close: () => client.close(),
  };
  return probe;
}

function stamp(text: string): number {
  const at = Number(/ready at ([\d.]+)/.exec(text)?.[1]);
  assert(at, `The process did not get ready: ${text}`);
  return at;
}

export const processRows: Row[] = [
  {
    name: "processes: ready line to result",
    unit: "ms",
    target: { atMost: 20 },
    samples: 11,
    warmUps: 0,
    prepare: (subject) => restarting(subject, SAY_READY, (text) => now() - stamp(text)),
  },
  {
    name: "processes: log intake",
    unit: "MB/s",
    samples: 3,
    warmUps: 0,
    // Its last line says when it began, because its first is long gone from the log.
    prepare: (subject) =>
      restarting(
        subject,
        `const began = performance.timeOrigin + performance.now(); ${FLOOD} console.log("ready at", began); setInterval(() => {}, 1000);`,
        (text) => (FLOOD_MB * 1000) / (now() - stamp(text)),
      ),
  },
];
