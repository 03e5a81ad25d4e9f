import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { assertListsServerTools, PROCESS_LIMIT_MS } from "../raw-client.ts";
import { elapsedMs, type Probe, type Row } from "../row.ts";
import { commandFor, nodeScript, SERVER, type Words } from "../subjects.ts";

const run = promisify(execFile);

/** From the launch to the exit, as a shell script would wait for it. */
const listingOnce = ([program, ...args]: Words): Probe => ({
  sample: () =>
    elapsedMs(async () => {
      const { stdout } = await run(program, args, { timeout: PROCESS_LIMIT_MS });
      assertListsServerTools(JSON.parse(stdout));
    }),
});

export const inspectRows: Row[] = [
  {
    name: "inspect list-tools",
    unit: "ms",
    target: 1.25,
    samples: 11,
    warmUps: 0,
    async prepare(subject) {
      if (subject.role === "direct") return undefined;
      if (subject.role === "floor") return listingOnce([...nodeScript("programs/bare-list.js"), ...SERVER]);
      return listingOnce(commandFor(subject, ["inspect", "list-tools"]));
    },
  },
];
