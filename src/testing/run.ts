import { setImmediate as nextTurn } from "node:timers/promises";
import { Failure } from "../base/failure.ts";
import type { Target } from "../inspect/inspector.ts";
import { type FileResult, type RunResult, summarise, type TestResult } from "./results.ts";
import { FileRun, type RunSettings } from "./run-file.ts";
import { nameOf, readTestFile } from "./test-file.ts";

/** Runs the files one after another, since their servers would share ports and files. `freshServer` gives each its own. */
export async function runFiles(
  paths: string[],
  cwd: string,
  freshServer: () => Target,
  settings: RunSettings,
  onTest: (file: string, result: TestResult) => void,
): Promise<RunResult> {
  const results: FileResult[] = [];
  const runStartedAt = performance.now();
  for (const path of paths) {
    const [file, startedAt] = [nameOf(path, cwd), performance.now()];
    const run = new FileRun(freshServer(), settings);
    const result: FileResult = { file, ms: 0, tests: [], tools: [], called: [] };
    try {
      // By then the server has been started.
      await nextTurn();
      await run.run(readTestFile(path, cwd), result, (test) => onTest(file, test));
    } catch (error) {
      settings.signal.throwIfAborted();
      result.error = Failure.from(error).report;
    } finally {
      await run.close();
    }
    results.push({ ...result, ms: Math.round(performance.now() - startedAt) });
  }
  return summarise(results, performance.now() - runStartedAt);
}
