export interface Problem {
  line: number;
  message: string;
  /** From expected to received. */
  diff: string | undefined;
}

export interface TestResult {
  name: string;
  line: number;
  state: "passed" | "failed" | "skipped" | "updated";
  ms: number;
  problems?: Problem[];
  /** What the server printed and logged during a test that has failed. */
  stderr?: string;
}

export interface FileResult {
  file: string;
  ms: number;
  /** Why it could not be read, or its server could not be started. */
  error?: string;
  tests: TestResult[];
  /** The server's tools, and those that its tests have called. */
  tools: string[];
  called: string[];
}

export const hasPassed = ({ error, tests }: FileResult): boolean =>
  !error && tests.every(({ state }) => state !== "failed");

/** One run of all the files, in the form of `--json`. */
export function summarise(results: FileResult[], ms: number) {
  const tests = results.flatMap((file) => file.tests);
  const count = (state: TestResult["state"]) => tests.filter((test) => test.state === state).length;
  const counts = {
    passed: count("passed"),
    failed: count("failed"),
    updated: count("updated"),
    skipped: count("skipped"),
  };
  const called = new Set(results.flatMap((file) => file.called));
  return {
    version: 1,
    ok: results.every(hasPassed) && tests.length > counts.skipped,
    ms: Math.round(ms),
    counts,
    toolsNotCalled: [...new Set(results.flatMap(({ tools }) => tools))].filter((name) => !called.has(name)),
    files: results.map(({ tools: _tools, called: _called, ...file }) => file),
  };
}

export type RunResult = ReturnType<typeof summarise>;
