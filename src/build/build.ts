import { Failure } from "../base/failure.ts";
import { showProgress } from "../base/terminal.ts";
import { excerpt } from "../base/text.ts";
import { formatDuration, TIMED_OUT, unlessAborted, within } from "../base/time.ts";
import { Child, describeExit, type Exit, SHUTDOWN_GRACE } from "../child/child.ts";
import { type Command, commandLine } from "../child/command.ts";
import { MAX_LOG_LINES } from "../child/log-ring.ts";
import type { Build } from "../config/plan.ts";
import type { StdioOptions } from "../transport/stdio.ts";

const LINES_BEFORE_FIRST_ERROR = 10;

/** From just before the first error, since a build may print hundreds of lines of progress first. */
function firstErrors(lines: string[], fullLogHint: string): string {
  const first = lines.findIndex((line) =>
    /\b(error|failed|failure|fatal)\b(?![-_ ]v?\w*\d+\.\d)|Error\b|^e: /i.test(line),
  );
  if (first < 0) return excerpt(lines, "first", fullLogHint);
  const skipped = Math.max(0, first - LINES_BEFORE_FIRST_ERROR);
  const note = skipped > 0 ? `[${skipped} earlier lines: ${fullLogHint}]\n` : "";
  return note + excerpt(lines.slice(skipped), "first", fullLogHint);
}

/** Runs one command to its end. Nothing of it is left running, however it ends. */
export async function runStep(command: Command, { ring, echo }: StdioOptions, signal: AbortSignal): Promise<Exit> {
  const capture = { stdout: "build", stderr: "build" } as const;
  const child = await Child.start(command, { ring, echo, capture, spareDaemons: true });
  child.stdin.end();
  try {
    return await unlessAborted(child.ended, signal);
  } finally {
    await child.stop({ ...SHUTDOWN_GRACE, stdinMs: 0 });
  }
}

/** Holds `runSteps` to the build's time limit, and turns a bad exit into a failure with the first errors. */
export async function runBuild(
  { command, timeoutMs, linked }: Build,
  { ring, fullLogHint, terminal }: StdioOptions,
  signal: AbortSignal,
  runSteps: (signal: AbortSignal) => Promise<Exit>,
): Promise<void> {
  const firstCursor = ring.cursor;
  const output = () => ring.since(firstCursor).flatMap(({ stream, text }) => (stream === "build" ? text : []));
  // Set aside before the ring forgets it.
  let beginning: string[] | undefined;
  const stopListening = ring.onOutput(() => {
    if (ring.cursor - firstCursor > MAX_LOG_LINES / 2) beginning ??= output();
  });
  const stopProgress = terminal && showProgress(terminal, `Building with \`${commandLine(command)}\``);
  const stop = new AbortController();
  const steps = runSteps(stop.signal);
  try {
    const exit = await within(steps, timeoutMs, signal);
    if (exit !== TIMED_OUT && exit.code === 0) return;
    const how =
      exit === TIMED_OUT ? `did not finish within ${formatDuration(timeoutMs)} (--build-timeout)` : describeExit(exit);
    const evidence = firstErrors(beginning ?? output(), fullLogHint);
    throw new Failure(`The build failed: \`${commandLine(command)}\`${linked ? ` in ${command.cwd}` : ""} ${how}.`, {
      evidence,
    });
  } finally {
    stopListening();
    stopProgress?.();
    stop.abort();
    await steps.catch(() => {});
  }
}
