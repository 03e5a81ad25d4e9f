import { readFileSync, writeFileSync } from "node:fs";
import type { Medians } from "./measure.ts";
import type { Row } from "./row.ts";
import { localPath, type Subject } from "./subjects.ts";
import { amount, cellsOf } from "./table.ts";

export type Result = { row: Row; medians: Medians };

const CHARTED = [
  "save: JavaScript",
  "save: TypeScript",
  "save: TypeScript, 200 files",
  "save: FastMCP",
  "start to first tool list",
  "inspect list-tools",
  "session call",
  "12 MB result",
  "64 in flight",
];
const COLOURS = { direct: "#9aa4b2", floor: "#9aa4b2", contender: "#1f9d6b", peer: "#d9822b", template: "#d9822b" };
const [LABEL_WIDTH, BAR_WIDTH, BAR_STEP] = [150, 440, 18];

const text = (x: number, y: number, content: string, attributes = "") =>
  `<text x="${x}" y="${y}" ${attributes}>${content.replace(/[<&]/g, (character) => `&#${character.charCodeAt(0)};`)}</text>`;

/** Each row has its own scale, with its slowest subject at full width. */
function chart(results: Result[]): string {
  let y = 4;
  const shapes = CHARTED.flatMap((name) => results.filter(({ row }) => row.name === name)).flatMap(
    ({ row, medians }) => {
      const slowest = Math.max(...medians.values());
      y += 26;
      const title = text(12, y, row.name, 'font-weight="bold"');
      const bars = [...medians].flatMap(([{ name, role }, value]) => {
        const width = Math.max(1, Math.round((value / slowest) * BAR_WIDTH));
        y += BAR_STEP;
        return [
          text(LABEL_WIDTH - 8, y, name, 'text-anchor="end"'),
          `<rect x="${LABEL_WIDTH}" y="${y - 11}" width="${width}" height="13" fill="${COLOURS[role]}"/>`,
          text(LABEL_WIDTH + width + 6, y, amount(value, row.unit)),
        ];
      });
      return [title, ...bars];
    },
  );
  const size = `width="${LABEL_WIDTH + BAR_WIDTH + 90}" height="${y + 16}"`;
  return `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="sans-serif" font-size="12" fill="#1c2430">
<title>Median times; shorter is better</title>
<rect ${size} fill="#fff"/>
${shapes.join("\n")}
</svg>
`;
}

function markdown(results: Result[], subjects: Subject[]): string {
  const shown = subjects.filter(
    (subject) => subject.role !== "template" && results.some(({ medians }) => medians.has(subject)),
  );
  const line = (cells: string[]) => `| ${cells.join(" | ")} |`;
  const titles = ["", ...shown.map(({ name }) => name), "target"];
  return [
    line(titles),
    line(titles.map(() => "---")),
    ...results.map(({ row, medians }) => line(cellsOf(row, shown, medians))),
  ].join("\n");
}

/** Rewrites the figures of docs/performance.md, and draws its chart. */
export function writeDocs(results: Result[], subjects: Subject[], machine: string): void {
  const isScale = ({ row }: Result) => row.name.startsWith("scale: ");
  const others = results.flatMap(({ row, medians }) =>
    [...medians].flatMap(([{ role, name }, value]) =>
      role === "template" ? `${row.name.replace("scale: ", "")}, ${name}: ${amount(value, row.unit)}` : [],
    ),
  );
  const figures = [
    `Measured on ${machine}.`,
    markdown(
      results.filter((result) => !isScale(result)),
      subjects,
    ),
    others.length > 0 && `In the same run: ${others.join("; ")}.`,
    "### Small and large inputs",
    markdown(results.filter(isScale), subjects).replaceAll("scale: ", ""),
  ];
  const page = localPath("../../docs/performance.md");
  const block = `<!-- figures -->\n\n${figures.filter(Boolean).join("\n\n")}\n\n<!-- /figures -->`;
  writeFileSync(
    page,
    readFileSync(page, "utf8").replace(/<!-- figures -->.*<!-- \/figures -->/s, () => block),
  );
  writeFileSync(localPath("../../docs/performance.svg"), chart(results));
}
