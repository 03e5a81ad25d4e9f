import { plainText, plural } from "../base/text.ts";
import { perList } from "../catalog/catalog.ts";
import { describeCost } from "../catalog/cost.ts";
import { describeChange } from "../catalog/diff.ts";
import { describeFinding, isError } from "../catalog/finding.ts";
import { stringifyExact } from "../jsonrpc/exact.ts";
import { LIST_NAMES, LISTS } from "../mcp/methods.ts";
import type { Report, SnapshotOutcome } from "./check.ts";

export function reportAsJson({ ok, server, catalog, cost, findings, snapshot }: Report): string {
  const { serverInfo: info = null, protocolVersion } = server?.serverDescription ?? {};
  const report = {
    ok,
    server: server ? { info, era: server.era, protocolVersion, startMs: server.startMs } : null,
    counts: perList((list) => catalog[list].length),
    cost: cost ?? null,
    findings,
    snapshot: snapshot ? { ...snapshot, changes: snapshot.changes.map(({ item: _, ...change }) => change) } : null,
  };
  return `${stringifyExact(report, 2)}\n`;
}

function describeSnapshot({ file, status, changes }: SnapshotOutcome): string {
  const breaking = changes.filter((change) => change.breaking);
  const summaries = {
    unchanged: `The server matches ${file}.`,
    changed: `${plural(changes.length, "change")} from ${file}, ${breaking.length} breaking. Accept with --update.`,
    written: `Wrote ${file}.`,
    "not compared": `${file} was not compared, because of the errors.`,
    "not written": `${file} was not written, because of the errors.`,
  };
  const ordered = [...breaking, ...changes.filter((change) => !change.breaking)];
  return [...ordered.map(describeChange), summaries[status]].join("\n");
}

function summary({ ok, server, catalog, findings, snapshot }: Report): string {
  const errors = findings.filter(isError).length;
  const totals = [plural(errors, "error"), plural(findings.length - errors, "warning")];
  if (snapshot?.changes.length) totals.push(plural(snapshot.changes.length, "change"));
  const outcome = `${ok ? "Passed" : "Failed"}: ${totals.join(", ")}.`;
  if (!server) return outcome;
  const counts = LIST_NAMES.map((list) => plural(catalog[list].length, LISTS[list].noun));
  return `${outcome} Checked ${counts.join(", ")} on protocol ${server.serverDescription.protocolVersion}.`;
}

export function reportAsText(report: Report): string {
  const { cost, findings, snapshot } = report;
  const blocks = [
    ...(cost?.tools.length ? [describeCost(cost)] : []),
    ...findings.map(describeFinding),
    ...(snapshot ? [describeSnapshot(snapshot)] : []),
    summary(report),
  ];
  return `${blocks.map(plainText).join("\n\n")}\n`;
}
