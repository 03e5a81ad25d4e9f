import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { promisify } from "node:util";
import { PROCESS_LIMIT_MS } from "../raw-client.ts";
import { elapsedMs, type Row } from "../row.ts";
import { nodeScript, type Words } from "../subjects.ts";

const run = promisify(execFile);
const ARGUMENTS = { text: "hello" };

async function startServer() {
  const [node, ...script] = nodeScript("programs/http-server.js");
  const server = spawn(node, script, { stdio: ["pipe", "pipe", "inherit"] });
  const [printed] = await once(server.stdout, "data", { signal: AbortSignal.timeout(PROCESS_LIMIT_MS) });
  const close = async () => {
    server.stdin.end();
    if (server.exitCode === null) await once(server, "exit");
  };
  return { url: String(printed).trim(), close };
}

export const httpRows: Row[] = [
  {
    name: "inspect call-tool --url",
    unit: "ms",
    samples: 11,
    warmUps: 1,
    async prepare({ role, prefix }) {
      if (role === "direct") return undefined;
      const { url, close } = await startServer();
      const params = JSON.stringify(ARGUMENTS);
      const [program, ...args] = (
        role === "floor"
          ? [...nodeScript("programs/bare-fetch.js"), url, "echo", params]
          : [...prefix, "inspect", "call-tool", "echo", "--params", params, "--url", url]
      ) as Words;
      const call = async () => {
        const { stdout } = await run(program, args, { timeout: PROCESS_LIMIT_MS });
        assert.equal(JSON.parse(stdout).content[0].text, ARGUMENTS.text);
      };
      return { sample: () => elapsedMs(call), close };
    },
  },
];
