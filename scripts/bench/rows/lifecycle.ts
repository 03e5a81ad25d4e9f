import assert from "node:assert/strict";
import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { RawClient } from "../raw-client.ts";
import { elapsedMs, type Probe, type Row } from "../row.ts";
import { scratchFolder, sourceTree } from "../scratch.ts";
import { commandFor, leanServer, localPath, PYTHON, SERVER, type Subject } from "../subjects.ts";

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
  /** Changes the code before each sample. */
  edit?(): void;
  /** Causes the reload, in place of `restart_server`. */
  save?(): void;
}

/** From the restart request, or from a save, to the first answer of a new process. */
async function reloading(
  subject: Subject,
  { flags = [], server = SERVER, edit, save }: Reloading,
): Promise<Probe | undefined> {
  if (subject.role === "floor" || subject.role === "template") return undefined;
  if (subject.role === "direct") {
    const { sample } = starting(subject, [], server);
    return { sample: () => Promise.resolve(edit?.()).then(sample) };
  }
  const client = await RawClient.connect(commandFor(subject, subject.role === "peer" ? [] : flags, server));
  const serverPid = async () => (await client.call("pid")).text;
  let spares = 0;
  // Waited for here, so that a spare's loading does not run beside another subject's sample.
  const rest = async () =>
    subject.role === "contender" && flags.includes("--warm") && client.logged("spare is ready", ++spares);
  await rest();
  return {
    async sample() {
      const oldPid = await serverPid();
      edit?.();
      const ms = await elapsedMs(async () => {
        if (save) save();
        else await client.call("restart_server");
        assert.notEqual(await serverPid(), oldPid, "The old server answered after a reload");
      });
      await rest();
      return ms;
    },
    close: () => client.close(),
  };
}

/** The SDK server as TypeScript that really changes, so that tsx cannot answer from its cache. */
function editedTypeScript(): Reloading {
  const dir = scratchFolder();
  symlinkSync(localPath("../../node_modules"), join(dir, "node_modules"), "junction");
  const path = join(dir, "server.mts");
  const edit = () =>
    writeFileSync(path, `${readFileSync(SERVER[1] as string)}\nexport const edited: number = ${Math.random()};`);
  edit();
  return { server: [process.execPath, "--import", "tsx", path], edit };
}

const timing = { unit: "ms", samples: 11, warmUps: 0 } as const;
const warm = (name: string, target: number, how: () => Reloading | undefined): Row => ({
  ...timing,
  name: `warm reload, ${name}`,
  target,
  baseline: "direct",
  forPeers: true,
  warmUps: 1,
  async prepare(subject) {
    const chosen = how();
    return chosen && reloading(subject, { ...chosen, flags: ["--warm"] });
  },
});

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
  { ...timing, name: "save to new answer", target: { plus: 40 }, baseline: "direct", prepare: saving },
  warm("Node", 0.2, () => ({})),
  warm("tsx", 0.1, editedTypeScript),
  warm("Python", 0.1, () => (PYTHON ? { server: [PYTHON, localPath("programs/server.py")] } : undefined)),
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
