import { attempt } from "../base/attempt.ts";
import { Failure } from "../base/failure.ts";
import { type Cost, costOf } from "../catalog/cost.ts";
import { type Change, diffCatalogs } from "../catalog/diff.ts";
import { type Finding, finding, isError } from "../catalog/finding.ts";
import { dedupeFindings, findingsIn, lintCatalog } from "../catalog/lint.ts";
import type { Naming } from "../catalog/lint-names.ts";
import type { Target } from "../inspect/inspector.ts";
import { type Capabilities, type Examination, type ExamineOptions, Examiner } from "./examine.ts";
import { readSnapshot, writeSnapshot } from "./snapshot.ts";

export interface CheckOptions extends Omit<ExamineOptions, "capabilities"> {
  /** By default those of the snapshot, or else all. */
  capabilities: Capabilities | undefined;
  naming: Naming;
  maxTokens: number | undefined;
  /** The path of the snapshot. */
  snapshot: string | undefined;
  update: boolean;
  strict: boolean;
}

export interface SnapshotOutcome {
  file: string;
  status: "unchanged" | "changed" | "written" | "not compared" | "not written";
  changes: Change[];
}

interface Linted extends Examination {
  /** Missing if the server did not start, or its tools cannot be read. */
  cost?: Cost;
}

export interface Report extends Linted {
  ok: boolean;
  snapshot: SnapshotOutcome | undefined;
}

/** The validator takes about as long to get ready as a server takes to start, so the two overlap. */
const prepareValidator = () => void import("./drafts.ts").then(({ validatorFor }) => validatorFor("2020-12"));

function budgetFindings({ estimatedTokens }: Cost, maxTokens: number | undefined): Finding[] {
  if (maxTokens === undefined || estimatedTokens <= maxTokens) return [];
  const message = `The tools take an estimated ${estimatedTokens} tokens, over the budget of ${maxTokens}.`;
  return [finding(["token-budget", undefined, message, "Shorten or remove the largest tools, or raise --max-tokens."])];
}

export async function withLint(
  examination: Examination,
  { naming, maxTokens }: Pick<CheckOptions, "naming" | "maxTokens">,
): Promise<Linted> {
  const { server, catalog, findings } = examination;
  if (!server) return examination;
  const { draftProblems } = await import("./drafts.ts");
  try {
    const prefix = naming.prefix || (server.prefixName ? `${server.prefixName}_` : "");
    const linted = lintCatalog(catalog, server.era, { ...naming, prefix });
    const invalid = findingsIn(catalog, "tools", draftProblems);
    const cost = costOf(catalog.tools);
    const overBudget = budgetFindings(cost, maxTokens);
    return { ...examination, cost, findings: dedupeFindings([...findings, ...linted, ...invalid, ...overBudget]) };
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    const tooDeep = finding(["invalid-schema", undefined, "A schema is nested too deeply to read.", "Flatten it."]);
    return { ...examination, findings: [tooDeep, ...findings], complete: false };
  }
}

/** Compares or writes the snapshot. What goes wrong with the file is added to the findings. */
function compareOrWriteSnapshot(
  file: string,
  update: boolean,
  capabilities: Capabilities,
  { catalog, complete, findings }: Examination,
): SnapshotOutcome {
  const skipped: SnapshotOutcome = { file, status: update ? "not written" : "not compared", changes: [] };
  try {
    const saved = readSnapshot(file);
    if (!saved && !update) throw new Failure(`There is no snapshot in ${file}.`, { remedy: "Write it with --update." });
    // A partial listing would look like removed tools.
    if (!complete) return skipped;
    const changes = saved ? diffCatalogs(saved.catalog, catalog) : [];
    if (!update) return { file, status: changes.length > 0 ? "changed" : "unchanged", changes };
    if (findings.some(isError)) return { ...skipped, changes };
    writeSnapshot(file, { capabilities, catalog });
    return { file, status: "written", changes };
  } catch (error) {
    const { message, remedy = "Correct the file, or name another." } = Failure.from(error);
    findings.unshift(finding(["snapshot", undefined, message, remedy]));
    return skipped;
  }
}

export async function runCheck(findTarget: () => Promise<Target>, options: CheckOptions): Promise<Report> {
  const { snapshot: file, update, strict } = options;
  // A broken snapshot is reported later, with the other findings.
  const capabilities =
    options.capabilities ?? (file ? attempt(() => readSnapshot(file))?.capabilities : undefined) ?? "all";
  const examiner = new Examiner({ ...options, capabilities, onOpened: prepareValidator });
  const examination = await withLint(await examiner.run(findTarget), options);
  const snapshot = file ? compareOrWriteSnapshot(file, update, capabilities, examination) : undefined;
  const fails = (each: Finding) => strict || isError(each);
  const hasDrifted = !update && snapshot?.changes.some(({ breaking }) => strict || breaking);
  return { ...examination, snapshot, ok: !examination.findings.some(fails) && !hasDrifted };
}
