import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { elapsedMs, type Row } from "../row.ts";
import { scratchFolder } from "../scratch.ts";
import { SERVER } from "../subjects.ts";

export const sessionRows: Row[] = [
  {
    name: "session call",
    unit: "ms",
    target: 1.3,
    samples: 31,
    warmUps: 3,
    async prepare({ role, prefix }) {
      if (role === "direct") return undefined;
      const cwd = scratchFolder();
      const run = ([program, ...args]: string[]) => execFileSync(program as string, args, { cwd, encoding: "utf8" });
      if (role === "floor") return { sample: () => elapsedMs(async () => run([process.execPath, "-e", "0"])) };
      run([...prefix, "inspect", "ping", "--session", "bench", "--", ...SERVER]);
      const call = [...prefix, "inspect", "call-tool", "echo", "text=marco", "--session", "bench"];
      return {
        sample: () => elapsedMs(async () => assert.match(run(call), /"text": "marco"/)),
        close: async () => void run([...prefix, "session", "stop", "bench"]),
      };
    },
  },
];
