import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { freePort } from "../../../src/transport/http/port.ts";
import { HttpClient, serve } from "../http-client.ts";
import { median } from "../measure.ts";
import { runOnce } from "../one-shot.ts";
import { fastmcp, javascript, type Project, typescript } from "../projects.ts";
import { RawClient } from "../raw-client.ts";
import { elapsedMs, type Row } from "../row.ts";
import { localPath, pythonWith, type Subject, type Words } from "../subjects.ts";

const SAVES = 9;
const SAVES_APART_MS = 2500;
const ASK_EVERY_MS = 10;

const inFolder = ({ dir }: Project, [program, ...args]: Words) =>
  execFileSync(program, args, { cwd: dir, stdio: "pipe" });

async function timeSaves(project: Project, answered: (word: string) => Promise<unknown>, apartMs = SAVES_APART_MS) {
  const times: number[] = [];
  for (let count = 1; count <= SAVES; count++) {
    await sleep(apartMs);
    const word = `edit ${count}`;
    times.push(await elapsedMs(() => Promise.resolve(project.save(word)).then(() => answered(word))));
  }
  return median(times);
}

const expectWord = async (client: Pick<RawClient, "call">, word: string) =>
  assert.equal((await client.call("word")).text, word);

async function startOverHttp({ run, dir }: Project) {
  const port = await freePort();
  const stop = serve(run, { cwd: dir, env: { ...process.env, PORT: String(port) } });
  const client = await HttpClient.connect(port);
  return { call: client.call.bind(client), close: () => stop().then(() => client.close()) };
}

const byHand = (project: Project) =>
  timeSaves(
    project,
    async (word) => {
      if (project.build) inFolder(project, project.build);
      const client = await (project.isHttp
        ? startOverHttp(project)
        : RawClient.connect(project.run, { cwd: project.dir }));
      await expectWord(client, word);
      void client.close();
    },
    // Only so that the last server has exited.
    500,
  );

/** The proportional set size of a process and all beneath it, which counts shared pages once. */
function treeMiB(pid: number): number {
  const kib = Number(/^Pss:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, "utf8"))?.[1]);
  const children = readdirSync(`/proc/${pid}/task`).flatMap(
    (task) => readFileSync(`/proc/${pid}/task/${task}/children`, "utf8").match(/\d+/g) ?? [],
  );
  return children.reduce((sum, child) => sum + treeMiB(Number(child)), kib / 1024);
}

/** Noted as the saves are timed, for the row that follows. */
const memory = new Map<Subject, number>();

async function underDev(project: Project, subject: Subject): Promise<number> {
  const self = subject.prefix as Words;
  inFolder(project, [...self, "init", "--yes"]);
  const client = await RawClient.connect([...self, "dev"], { cwd: project.dir });
  try {
    await expectWord(client, "first");
    const ms = await timeSaves(project, (word) => expectWord(client, word));
    await sleep(SAVES_APART_MS);
    if (process.platform === "linux") memory.set(subject, treeMiB(client.pid as number));
    return ms;
  } finally {
    await client.close();
  }
}

/** It takes any input for a restart key, so no client can use it. This is the time until its new server is up. */
async function underTsxWatch(project: Project): Promise<number> {
  const child = spawn(localPath("../../node_modules/.bin/tsx"), ["watch", project.entry], { cwd: project.dir });
  let stderr = "";
  child.stderr.on("data", (text) => {
    stderr += text;
  });
  const serving = async (word: string) => {
    while (!stderr.includes(`serving ${word}`)) await once(child.stderr, "data");
  };
  await serving("first");
  return timeSaves(project, serving).finally(() => child.kill());
}

/** It answers from the old code until it has noticed the save, and loses what it is sent as it restarts. */
async function underFastMcpReload(project: Project): Promise<number> {
  const path = `PATH=${dirname(pythonWith("fastmcp") as string)}:${process.env.PATH}`;
  const command: Words = ["env", path, "fastmcp", "run", project.entry, "--reload", "--no-banner"];
  const client = await RawClient.connect(command, { cwd: project.dir });
  const fresh = (word: string) =>
    new Promise<void>((done) => {
      const ask = () =>
        expectWord(client, word).then(
          () => done(clearInterval(timer)),
          () => {},
        );
      const timer = setInterval(ask, ASK_EVERY_MS);
    });
  return timeSaves(project, fresh).finally(() => client.close());
}

const PEERS = { "tsx watch": underTsxWatch, "fastmcp run --reload": underFastMcpReload };
export const savePeers = Object.keys(PEERS).map((name): Subject => ({ name, role: "template", prefix: [] }));

const ONE_SAMPLE = { samples: 1, warmUps: 0 };

function saveRows(name: string, target: number, make: () => Project | undefined, peer?: keyof typeof PEERS): Row[] {
  const timers = { direct: byHand, contender: underDev, floor: undefined, peer: undefined };
  const saves: Row = {
    ...ONE_SAMPLE,
    name: `save: ${name}`,
    unit: "ms",
    target,
    baseline: "direct",
    forPeers: true,
    async prepare(subject) {
      memory.delete(subject);
      const time = subject.role === "template" ? peer && subject.name === peer && PEERS[peer] : timers[subject.role];
      const project = time && make();
      return time && project ? { sample: () => time(project, subject) } : undefined;
    },
  };
  const tree: Row = {
    ...ONE_SAMPLE,
    name: `save: ${name}, all processes`,
    unit: "MiB",
    prepare: async (subject) =>
      memory.has(subject) ? { sample: async () => memory.get(subject) as number } : undefined,
  };
  return [saves, tree];
}

const inspectBuilt: Row = {
  name: "inspect in a built project",
  unit: "x",
  target: { atMost: 1.3 },
  samples: 11,
  warmUps: 1,
  async prepare({ role, prefix }) {
    if (role !== "contender") return undefined;
    const project = typescript(0);
    const self = prefix as Words;
    inFolder(project, [...self, "init", "--yes"]);
    const time = (...rest: string[]) =>
      elapsedMs(async () =>
        assert.match(await runOnce([...self, "inspect", "call-tool", "word", "-w", project.dir, ...rest]), /first/),
      );
    return { sample: async () => (await time()) / (await time("--", ...project.run)) };
  },
};

export const savingRows: Row[] = [
  ...saveRows("JavaScript", 0.2, () => javascript(), "tsx watch"),
  ...saveRows("TypeScript", 0.1, () => typescript(0), "tsx watch"),
  ...saveRows("TypeScript, 200 files", 0.1, () => typescript(200), "tsx watch"),
  ...saveRows("FastMCP", 0.1, () => fastmcp(), "fastmcp run --reload"),
  ...saveRows("JavaScript on HTTP", 0.2, () => javascript(true), "tsx watch"),
  ...saveRows("FastMCP on HTTP", 0.1, () => fastmcp(true)),
  inspectBuilt,
];
