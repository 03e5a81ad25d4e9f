import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { RawClient } from "../raw-client.ts";
import { elapsedMs, type Probe, type Row } from "../row.ts";
import { sourceTree } from "../scratch.ts";
import { commandFor, type Subject } from "../subjects.ts";

const starting = (subject: Subject, flags: string[] = []): Probe => ({
  async sample() {
    const startedAt = performance.now();
    const client = await RawClient.connect(commandFor(subject, flags));
    const ms = performance.now() - startedAt;
    await client.close();
    return ms;
  },
});

/** From the restart request, or from a save in `watched`, to the first answer of a new process. */
async function reloading(subject: Subject, watched?: string): Promise<Probe> {
  const client = await RawClient.connect(commandFor(subject, watched ? ["--watch", watched] : []));
  const serverPid = async () => (await client.call("pid")).text;
  return {
    async sample() {
      const oldPid = await serverPid();
      return elapsedMs(async () => {
        if (watched) writeFileSync(join(watched, "edited.ts"), oldPid);
        else await client.call("restart_server");
        assert.notEqual(await serverPid(), oldPid, "The old server answered after a reload");
      });
    },
    close: () => client.close(),
  };
}

export const lifecycleRows: Row[] = [
  {
    name: "start to first tool list",
    unit: "ms",
    target: 1.25,
    samples: 11,
    warmUps: 0,
    prepare: async (subject) => starting(subject),
  },
  {
    name: "reload",
    unit: "ms",
    target: 1.1,
    baseline: "direct",
    samples: 11,
    warmUps: 0,
    async prepare(subject) {
      if (subject.role === "floor") return undefined;
      return subject.role === "direct" ? starting(subject) : reloading(subject);
    },
  },
  {
    name: "save to new answer",
    unit: "ms",
    target: { plus: 40 },
    baseline: "direct",
    samples: 11,
    warmUps: 0,
    async prepare(subject) {
      if (subject.role === "floor") return undefined;
      return subject.role === "direct" ? starting(subject) : reloading(subject, sourceTree(100));
    },
  },
  {
    name: "start, 50,000 watched files",
    unit: "ms",
    target: { plus: 1000 },
    samples: 5,
    warmUps: 0,
    prepare: async (subject) => starting(subject, ["--watch", sourceTree(50_000)]),
  },
];
