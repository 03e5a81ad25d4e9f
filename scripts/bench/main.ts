/**
 * npm run bench -- [--only <regex>] [--peer "[name=]<command>"]… [--write]
 *
 * docs/performance.md describes the method and the flags. A wrong answer fails the run. A missed target is only marked,
 * because timings depend on the machine.
 */
import { cpus } from "node:os";
import { parseArgs } from "node:util";
import { measure } from "./measure.ts";
import { type Result, writeDocs } from "./report.ts";
import { checkRows } from "./rows/check.ts";
import { hookRows } from "./rows/hooks.ts";
import { httpRows } from "./rows/http.ts";
import { inspectRows } from "./rows/inspect.ts";
import { lifecycleRows } from "./rows/lifecycle.ts";
import { listenRows } from "./rows/listen.ts";
import { memoryRows } from "./rows/memory.ts";
import { processRows } from "./rows/processes.ts";
import { savePeers, savingRows } from "./rows/saves.ts";
import { sessionRows } from "./rows/sessions.ts";
import { testingRows } from "./rows/testing.ts";
import { trafficRows } from "./rows/traffic.ts";
import { uiRows } from "./rows/ui.ts";
import { subjects } from "./subjects.ts";
import { heading, line } from "./table.ts";

const ROWS = [
  savingRows,
  trafficRows,
  lifecycleRows,
  hookRows,
  memoryRows,
  inspectRows,
  sessionRows,
  httpRows,
  listenRows,
  checkRows,
  testingRows,
  uiRows,
  processRows,
].flat();

async function main(): Promise<void> {
  const { values } = parseArgs({
    options: { only: { type: "string" }, peer: { type: "string", multiple: true }, write: { type: "boolean" } },
  });
  if (values.write && values.only) throw new Error("--write records one whole run, so it does not go with --only");
  const wanted = new RegExp(values.only ?? "", "i");
  const rows = ROWS.filter(({ name }) => wanted.test(name));
  if (rows.length === 0) throw new Error(`--only matches none of: ${ROWS.map(({ name }) => name).join("; ")}`);

  // FastMCP would ask its registry for news at each start.
  process.env.FASTMCP_CHECK_FOR_UPDATES = "off";
  const columns = [...subjects(values.peer ?? []), ...savePeers];
  const cores = cpus();
  const machine = `Node ${process.version}, ${process.platform} ${process.arch}, ${cores.length} cores (${cores[0]?.model})`;
  console.log(
    `Medians. ${machine}\nThe floor is the least that a Node script can do for the same job.\n\n${heading(columns)}`,
  );
  const results: Result[] = [];
  for (const row of rows) {
    const medians = await measure(
      row,
      columns.filter(({ role }) => row.forPeers || (role !== "peer" && role !== "template")),
    );
    results.push({ row, medians });
    console.log(line(row, columns, medians));
  }
  if (values.write) writeDocs(results, columns, machine);
}

await main().catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 1;
});
