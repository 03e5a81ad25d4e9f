import { Failure } from "../base/failure.ts";
import { showProgress } from "../base/terminal.ts";
import { excerpt } from "../base/text.ts";
import { formatDuration, TIMED_OUT, within } from "../base/time.ts";
import { Child, describeExit, SHUTDOWN_GRACE } from "../child/child.ts";
import { type Command, commandLine } from "../child/command.ts";
import { MAX_LOG_LINES } from "../child/log-ring.ts";
import type { StdioOptions } from "../transport/stdio.ts";

const LINES_BEFORE_FIRST_ERROR = 10;

export interface Build {
  command: Command;
  timeoutMs: number;
  /** It builds a linked package, not the project. */
  linked?: boolean;
}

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

/** Runs a build to its end. Nothing of it is left running, however it ends. */
export async function runBuild(
  { command, timeoutMs, linked }: Build,
  { ring, echo, fullLogHint, terminal }: StdioOptions,
  signal: AbortSignal,
): Promise<void> {
  const firstCursor = ring.cursor;
  const capture = { stdout: "build", stderr: "build" } as const;
  const child = await Child.start(command, { ring, echo, capture, spareDaemons: true });
  // Set aside before the ring forgets it.
  let beginning: string[] | undefined;
  const stopListening = ring.onOutput(() => {
    if (ring.cursor - firstCursor > MAX_LOG_LINES / 2) beginning ??= child.output("build");
  });
  child.stdin.end();
  const stopProgress = terminal && showProgress(terminal, `Building with \`${commandLine(command)}\``);
  try {
    const exit = await within(child.ended, timeoutMs, signal);
    if (exit !== TIMED_OUT && exit.code === 0) return;
    const how =
      exit === TIMED_OUT ? `did not finish within ${formatDuration(timeoutMs)} (--build-timeout)` : describeExit(exit);
    const evidence = firstErrors(beginning ?? child.output("build"), fullLogHint);
    throw new Failure(`The build failed: \`${commandLine(command)}\`${linked ? ` in ${command.cwd}` : ""} ${how}.`, {
      evidence,
    });
  } finally {
    stopListening();
    stopProgress?.();
    await child.stop({ ...SHUTDOWN_GRACE, stdinMs: 0 });
  }
}
