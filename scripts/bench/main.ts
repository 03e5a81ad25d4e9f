/**
 * npm run bench -- [--only <regex>] [--command "<cmd>"]
 *
 * `--only` picks rows by name; `--command` stands in for `node dist/main.js`.
 * A wrong answer fails the run. A missed target is only marked, because timings depend on the machine.
 */
import { cpus } from "node:os";
import { parseArgs } from "node:util";
import { measure } from "./measure.ts";
import { checkRows } from "./rows/check.ts";
import { httpRows } from "./rows/http.ts";
import { inspectRows } from "./rows/inspect.ts";
import { lifecycleRows } from "./rows/lifecycle.ts";
import { memoryRows } from "./rows/memory.ts";
import { processRows } from "./rows/processes.ts";
import { sessionRows } from "./rows/sessions.ts";
import { trafficRows } from "./rows/traffic.ts";
import { subjects } from "./subjects.ts";
import { heading, line } from "./table.ts";

const ROWS = [
  ...trafficRows,
  ...lifecycleRows,
  ...memoryRows,
  ...inspectRows,
  ...sessionRows,
  ...httpRows,
  ...checkRows,
  ...processRows,
];

async function main(): Promise<void> {
  const { values } = parseArgs({ options: { only: { type: "string" }, command: { type: "string" } } });
  const wanted = new RegExp(values.only ?? "", "i");
  const rows = ROWS.filter(({ name }) => wanted.test(name));
  if (rows.length === 0) throw new Error(`--only matches none of: ${ROWS.map(({ name }) => name).join("; ")}`);

  const columns = subjects(values.command);
  const cores = cpus();
  console.log(`Medians. Node ${process.version}, ${process.platform}, ${cores.length} x ${cores[0]?.model}`);
  console.log(`The floor is the least that a Node script can do for the same job.\n\n${heading(columns)}`);
  for (const row of rows) console.log(line(row, columns, await measure(row, columns)));
}

await main().catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 1;
});
