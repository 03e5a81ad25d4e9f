import { resolve } from "node:path";
import { attempt } from "../base/attempt.ts";
import { Failure } from "../base/failure.ts";
import { sleep } from "../base/time.ts";
import { stampOf } from "../build/file-state.ts";
import { compilePattern } from "../child/log-query.ts";
import { repliesFrom } from "../inspect/replies.ts";
import { findTestFiles } from "../testing/discover.ts";
import type { RunResult, TestResult } from "../testing/results.ts";
import { runFiles } from "../testing/run.ts";
import { type InspectorChoice, inspectorOptionsFor } from "./inspector.ts";
import { inheritedSecrets } from "./plan.ts";
import { type TestServer, testServer } from "./test-server.ts";

/** Test files are looked at this often, and the folders are searched for new ones every so many looks. */
const LOOK_EVERY_MS = 50;
const LOOKS_PER_SEARCH = 20;

export interface TestRequest {
  /** Files and folders. With none, the project's folder. */
  paths: string[];
  grep: string | undefined;
  update: boolean;
  onTest(file: string, result: TestResult): void;
}

function searchedBy({ options, host }: InspectorChoice, { paths }: TestRequest): string[] {
  return (paths.length > 0 ? paths : [options.workingDir ?? "."]).map((path) => resolve(host.cwd, path));
}

function filesFor(choice: InspectorChoice, request: TestRequest): string[] {
  const searched = searchedBy(choice, request);
  const files = findTestFiles(searched);
  if (files.length > 0) return files;
  throw new Failure(`No *.mcp.yaml file was found in ${searched.join(", ")}.`, {
    remedy: "Write one, or keep a real call as a test with `reloaderoo session calls <name> <number> --save <file>`.",
  });
}

function runOn(server: TestServer, files: string[], choice: InspectorChoice, { grep, update, onTest }: TestRequest) {
  const { options, host } = choice;
  const plan = server.plan();
  const settings = {
    inspector: inspectorOptionsFor(choice, plan?.isWatching ? plan : undefined),
    repliesWith: (own: object) => repliesFrom({ ...options, ...own }, host.cwd, true),
    env: plan?.server.env ?? host.env,
    secrets: plan?.secrets ?? inheritedSecrets(host.env),
    grep: grep === undefined ? undefined : compilePattern(grep, "--grep"),
    update,
    signal: host.signal,
  };
  return runFiles(files, host.cwd, server.fresh, settings, onTest);
}

export async function runTests(choice: InspectorChoice, request: TestRequest): Promise<RunResult> {
  const files = filesFor(choice, request);
  return runOn(await testServer(choice), files, choice, request);
}

/** Runs them again after each save of the project or of a test file, until the host's signal. */
export async function watchTests(
  choice: InspectorChoice,
  request: TestRequest,
  onRun: (result: RunResult) => void,
): Promise<never> {
  let files = filesFor(choice, request);
  let isDue = true;
  const server = await testServer(choice, () => {
    isDue = true;
  });
  const stamps = () => files.map((path) => path + stampOf(path)).join();
  try {
    for (let looks = 1, seen = ""; ; looks++) {
      if (looks % LOOKS_PER_SEARCH === 0) files = attempt(() => findTestFiles(searchedBy(choice, request))) ?? files;
      if (isDue || stamps() !== seen) {
        [isDue, seen] = [false, stamps()];
        onRun(await runOn(server, files, choice, request));
      }
      await sleep(LOOK_EVERY_MS, choice.host.signal);
    }
  } finally {
    await server.close();
  }
}
