/** A run's report, for people and in JUnit's format. */
import { linesThatFit, plainText } from "../base/text.ts";
import { formatDuration } from "../base/time.ts";
import type { Problem, RunResult, TestResult } from "./results.ts";

const NOT_CALLED_CHARS = 2000;
const COLOURS = { red: 31, green: 32, yellow: 33, dim: 2 };
const MARKS = {
  passed: ["✓", "green"],
  failed: ["×", "red"],
  skipped: ["↓", "dim"],
  updated: ["↻", "yellow"],
} as const;

export type Paint = (colour: keyof typeof COLOURS, text: string) => string;
export const painter =
  (inColour: boolean): Paint =>
  (colour, text) =>
    inColour ? `\x1b[${COLOURS[colour]}m${text}\x1b[0m` : text;

const titleOf = (file: string, { name }: TestResult) => plainText(`${file} > ${name}`).replaceAll("\n", " ");

export function testLine(file: string, test: TestResult, paint: Paint): string {
  const [mark, colour] = MARKS[test.state];
  const note =
    test.state === "skipped" ? "" : ` ${formatDuration(test.ms)}${test.state === "updated" ? ", updated" : ""}`;
  return ` ${paint(colour, mark)} ${titleOf(file, test)}${paint("dim", note)}\n`;
}

function problemText(file: string, { line, message, diff }: Problem, paint: Paint): string {
  const lines = diff === undefined ? [] : ["", "- Expected", "+ Received", "", ...diff.split("\n"), ""];
  const painted = lines.map((each) =>
    each[0] === "-" ? paint("green", each) : each[0] === "+" ? paint("red", each) : each,
  );
  return [plainText(message), ...painted, paint("dim", ` ❯ ${file}:${line}`)].join("\n");
}

function failureText(file: string, { problems = [], stderr }: TestResult, paint: Paint): string {
  const output = stderr ? [`${paint("dim", "The server's output during this call:")}\n${plainText(stderr)}`] : [];
  return [...problems.map((problem) => problemText(file, problem, paint)), ...output].join("\n\n");
}

export function closingReport({ files, counts, toolsNotCalled, ms }: RunResult, paint: Paint): string {
  const fail = (title: string, text: string) => `\n ${paint("red", "FAIL")}  ${title}\n${text}\n`;
  const failures = files.map(({ file, error, tests }) => [
    ...tests
      .filter(({ state }) => state === "failed")
      .map((test) => fail(titleOf(file, test), failureText(file, test, paint))),
    ...(error ? [fail(plainText(file), plainText(error))] : []),
  ]);
  const tally = (numbers: Partial<typeof counts>) => {
    const states = (["failed", "passed", "updated", "skipped"] as const).filter((state) => numbers[state]);
    const total = states.reduce((sum, state) => sum + (numbers[state] ?? 0), 0);
    return total
      ? `${states.map((state) => paint(MARKS[state][1], `${numbers[state]} ${state}`)).join(" | ")} (${total})`
      : "none";
  };
  const failed = failures.filter(({ length }) => length > 0).length;
  const names = linesThatFit(toolsNotCalled, "first", NOT_CALLED_CHARS, plainText);
  const rows = {
    "Test Files": tally({ failed, passed: files.length - failed }),
    Tests: tally(counts),
    "Not called":
      names.join(", ") +
      (names.length < toolsNotCalled.length ? ` and ${toolsNotCalled.length - names.length} more` : ""),
    Duration: formatDuration(ms),
  };
  const lines = Object.entries(rows).flatMap(([label, value]) =>
    value ? `${paint("dim", label.padStart(11))}  ${value}\n` : [],
  );
  const hasRunNone = failed === 0 && counts.passed + counts.updated === 0;
  return `${failures.flat().join("")}\n${lines.join("")}${hasRunNone ? `\n${paint("red", "No test was run.")}\n` : ""}`;
}

/** XML has no way to write most control characters, nor half a surrogate pair. */
const escaped = (text: string) =>
  plainText(text)
    .replace(/[\p{Cs}\uFFFE\uFFFF]/gu, "\uFFFD")
    .replace(/[<>&"]/g, (character) => `&#${character.charCodeAt(0)};`);

export function junitReport({ files }: RunResult): string {
  const seconds = (ms: number) => (ms / 1000).toFixed(3);
  const detail = (tag: string, text: string) =>
    `<${tag} message="${escaped(text.split("\n")[0] ?? "")}">${escaped(text)}</${tag}>`;
  const suites = files.map(({ file, error, tests, ms }) => {
    const element = (name: string, time: number, body: string) =>
      `    <testcase classname="${escaped(file)}" name="${escaped(name)}" time="${seconds(time)}">${body}</testcase>\n`;
    const bodies = { passed: "", updated: "", skipped: "<skipped/>" };
    const cases = tests.map((test) =>
      element(
        test.name,
        test.ms,
        test.state === "failed" ? detail("failure", failureText(file, test, painter(false))) : bodies[test.state],
      ),
    );
    if (error) cases.push(element(file, 0, detail("error", error)));
    const count = (state: string) => tests.filter((test) => test.state === state).length;
    const counts = `tests="${cases.length}" failures="${count("failed")}" errors="${error ? 1 : 0}" skipped="${count("skipped")}"`;
    return `  <testsuite name="${escaped(file)}" ${counts} time="${seconds(ms)}">\n${cases.join("")}  </testsuite>\n`;
  });
  return `<?xml version="1.0" encoding="UTF-8"?>\n<testsuites name="reloaderoo">\n${suites.join("")}</testsuites>\n`;
}
