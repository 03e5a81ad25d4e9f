import assert from "node:assert/strict";
import { copyFileSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { RawClient } from "../raw-client.ts";
import { elapsedMs, type Row } from "../row.ts";
import { scratchFolder } from "../scratch.ts";
import { commandFor, localPath, PYTHON } from "../subjects.ts";

const FILES = 10_000;

/** A project with the bench's server in it, and files for that to read. */
function projectWith(script: string, files: number): string {
  const dir = scratchFolder();
  symlinkSync(localPath("../../node_modules"), join(dir, "node_modules"), "junction");
  writeFileSync(join(dir, "package.json"), '{"type":"module"}');
  copyFileSync(localPath(`programs/${script}`), join(dir, script));
  mkdirSync(join(dir, "data"));
  for (let index = 0; index < files; index++) writeFileSync(join(dir, "data", `${index}.txt`), "x".repeat(1000));
  return dir;
}

type Work = (client: RawClient) => Promise<number>;

/** A sample is the time of `work` with hooks over its time with `--no-hooks`, taken one after the other. */
const hookCost = (name: string, atMost: number, server: (string | undefined)[], files: number, work: Work): Row => ({
  name: `hook: ${name}`,
  unit: "x",
  target: { atMost },
  samples: 11,
  warmUps: 1,
  async prepare(subject) {
    const [runtime, script] = server;
    if (subject.role !== "contender" || !runtime || !script) return undefined;
    const connect = (...flags: string[]) =>
      RawClient.connect(
        commandFor(
          subject,
          ["-w", projectWith(script, files), "--watch", script, "--no-warm", ...flags],
          [runtime, script],
        ),
      );
    const [hooked, plain] = [await connect(), await connect("--no-hooks")];
    return {
      sample: async () => (await work(hooked)) / (await work(plain)),
      close: () => hooked.close().then(() => plain.close()),
    };
  },
});

const start: Work = (client) => elapsedMs(() => client.call("restart_server"));

const read: Work = async (client) => {
  const { text, ms } = await client.call("read", { files: FILES });
  assert.equal(Number(text), FILES * 1000);
  return ms;
};

/** Each file is reported once by each process, so the first reading costs the most. */
const readFirst: Work = (client) => start(client).then(() => read(client));

export const hookRows: Row[] = Object.entries({
  Node: [process.execPath, "server.js"],
  Python: [PYTHON, "server.py"],
}).flatMap(([name, server]) => [
  hookCost(`${name} start`, 1.05, server, 0, start),
  hookCost(`${name}, 10,000 reads`, 1.1, server, FILES, read),
  hookCost(`${name}, first 10,000 reads`, 1.1, server, FILES, readFirst),
]);
