import { resolve } from "node:path";
import { runTests, watchTests } from "../../app/run-tests.ts";
import { takesColour } from "../../base/terminal.ts";
import { writeFileAtomically } from "../../base/write-file.ts";
import { replyOptions, serverOptions } from "../../config/inspect-options.ts";
import { text, toggle } from "../../config/option.ts";
import { closingReport, junitReport, painter, testLine } from "../../testing/report.ts";
import type { RunResult, TestResult } from "../../testing/results.ts";
import { command } from "../command.ts";

/** To make and write each line by itself would take about as long as a quick call. */
const BATCH_MS = 50;

const { quiet: _quiet, ...shownServerOptions } = serverOptions;

export const test = command({
  meta: { description: "Run the project's *.mcp.yaml tests against its server" },
  options: {
    update: toggle({ short: "u", description: "Write what was received in place of expectations that differ" }),
    watch: toggle({ description: "Run them again at each save" }),
    grep: text({ hint: "pattern", description: "Only the tests whose name matches this regular expression" }),
    json: toggle({ description: "Print the report as JSON" }),
    junit: text({ hint: "file", description: "Also write the report to this file, as JUnit XML" }),
    ...shownServerOptions,
    ...replyOptions,
    timeout: { ...serverOptions.timeout, description: "The time limit of each start and each test" },
  },
  positionals: [
    {
      name: "files",
      description: "Test files, or folders to search. The project's by default",
      optional: true,
      variadic: true,
    },
  ],
  serverCommand: "after --",
  examples: [
    "reloaderoo test",
    "reloaderoo test --watch",
    "reloaderoo test tools.mcp.yaml --junit report.xml -- node server.js",
  ],
  async run({ options: { watch, ...options }, given: { watch: _watch, ...given }, positionals, serverCommand, host }) {
    const { json, junit, grep, update } = options;
    const paint = painter(takesColour(host.stdout, host.env));
    const choice = { options: { ...options, quiet: true }, given, serverCommand, host };
    const unshown: [file: string, result: TestResult][] = [];
    const flush = () => {
      const lines = unshown.splice(0).map(([file, result]) => testLine(file, result, paint));
      if (lines.length > 0) host.stdout.write(lines.join(""));
    };
    const onTest = (file: string, result: TestResult) => {
      if (json) return;
      if (unshown.length === 0) setTimeout(flush, BATCH_MS).unref();
      unshown.push([file, result]);
    };
    const report = (result: RunResult) => {
      flush();
      host.stdout.write(json ? `${JSON.stringify(result, null, watch ? 0 : 2)}\n` : closingReport(result, paint));
      if (junit) writeFileAtomically(resolve(host.cwd, junit), junitReport(result));
      if (watch && !json) host.stdout.write(paint("dim", "\nWaiting for a save. Ctrl-C ends it.\n\n"));
      return result.ok ? 0 : 1;
    };
    const request = { paths: positionals, grep, update, onTest };
    return watch ? watchTests(choice, request, report) : report(await runTests(choice, request));
  },
});
