import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { RawClient } from "../raw-client.ts";
import { elapsedMs, type Probe, type Row } from "../row.ts";
import { scratchFolder, sourceTree } from "../scratch.ts";
import { commandFor, leanServer, SERVER, type Subject } from "../subjects.ts";

const starting = (subject: Subject, flags: string[] = [], server: string[] = SERVER): Probe => ({
  async sample() {
    const startedAt = performance.now();
    const client = await RawClient.connect(commandFor(subject, flags, server));
    const ms = performance.now() - startedAt;
    await client.close();
    return ms;
  },
});

interface Reloading {
  flags?: string[];
  server?: string[];
  /** Causes the reload, in place of `restart_server`. */
  save?(): void;
}

/** From the restart request, or from a save, to the first answer of a new process. */
async function reloading(
  subject: Subject,
  { flags = [], server = SERVER, save }: Reloading,
): Promise<Probe | undefined> {
  if (subject.role === "floor" || subject.role === "template") return undefined;
  if (subject.role === "direct") return starting(subject, [], server);
  const client = await RawClient.connect(commandFor(subject, subject.role === "peer" ? [] : flags, server));
  const serverPid = async () => (await client.call("pid")).text;
  return {
    async sample() {
      const oldPid = await serverPid();
      return elapsedMs(async () => {
        if (save) save();
        else await client.call("restart_server");
        assert.notEqual(await serverPid(), oldPid, "The old server answered after a reload");
      });
    },
    close: () => client.close(),
  };
}

const timing = { unit: "ms", samples: 11, warmUps: 0 } as const;

const saving: Row["prepare"] = (subject) => {
  const tree = scratchFolder();
  return reloading(subject, {
    flags: ["--watch", tree],
    save: () => writeFileSync(join(tree, "edited.ts"), String(Math.random())),
  });
};

export const lifecycleRows: Row[] = [
  {
    ...timing,
    name: "start to first tool list",
    target: 1.25,
    forPeers: true,
    prepare: async (subject) => (subject.role === "template" ? undefined : starting(subject)),
  },
  {
    ...timing,
    name: "start, --name --watch",
    target: 1.25,
    prepare: async (subject) => starting(subject, ["--name", "bench", "--watch", sourceTree(100)]),
  },
  {
    ...timing,
    name: "start, 50,000 watched files",
    target: { plus: 1000 },
    samples: 5,
    prepare: async (subject) => starting(subject, ["--watch", sourceTree(50_000)]),
  },
  {
    ...timing,
    name: "reload",
    target: 1.1,
    baseline: "direct",
    forPeers: true,
    prepare: (subject) => reloading(subject, {}),
  },
  { ...timing, name: "save, no spare yet", target: { plus: 40 }, baseline: "direct", prepare: saving },
  {
    ...timing,
    name: "scale: start, 10 tools",
    forPeers: true,
    prepare: async (subject) => (subject.role === "template" ? undefined : starting(subject, [], leanServer(10))),
  },
  {
    ...timing,
    name: "scale: start, 10,000 tools, --name",
    samples: 5,
    prepare: async (subject) => starting(subject, ["--name", "bench"], leanServer(10_000)),
  },
  {
    ...timing,
    name: "scale: reload, 10,000 tools",
    baseline: "direct",
    samples: 5,
    prepare: (subject) => reloading(subject, { server: leanServer(10_000) }),
  },
];
