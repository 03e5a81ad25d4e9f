/** Runs the demo and draws what it printed as docs/demo.svg: `npm run build && npx tsx scripts/draw-demo.ts`. */
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { stripVTControlCharacters } from "node:util";

const FONT_SIZE = 13;
const CHARACTER_WIDTH = FONT_SIZE * 0.602;
const LINE_HEIGHT = 18;
const MARGIN = 16;
const FONTS = "ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace";

/** By the terminal's code for each style that the demo uses. */
const ATTRIBUTES: Record<string, string> = {
  0: 'fill="#e6edf3"',
  1: 'fill="#e6edf3" font-weight="bold"',
  2: 'fill="#9198a1"',
  31: 'fill="#ff7b72"',
  32: 'fill="#7ee787"',
  36: 'fill="#79c0ff"',
};

const escaped = (text: string) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

/** Each run of one style is placed by its column, since viewers differ in their fonts and in keeping spaces. */
function draw(line: string, row: number): string[] {
  let column = 0;
  return `0m${line}`.split("\x1b[").flatMap((run) => {
    const [, style = "0", indent = "", text = ""] = /^(\d+)m( *)(.*)$/.exec(run) ?? [];
    const x = (MARGIN + (column + indent.length) * CHARACTER_WIDTH).toFixed(1);
    const y = MARGIN + FONT_SIZE + row * LINE_HEIGHT;
    column += indent.length + text.length;
    return text ? `<text x="${x}" y="${y}" ${ATTRIBUTES[style]}>${escaped(text.trimEnd())}</text>` : [];
  });
}

const demo = fileURLToPath(new URL("demo.ts", import.meta.url));
const env = { ...process.env, FORCE_COLOR: "1", NO_COLOR: undefined };
const output = execFileSync(process.execPath, [...process.execArgv, demo], { env, encoding: "utf8" });
const lines = output.trimEnd().split("\n");
const columns = Math.max(...lines.map((line) => stripVTControlCharacters(line).length));
const width = Math.ceil(2 * MARGIN + columns * CHARACTER_WIDTH);
const height = 2 * MARGIN + lines.length * LINE_HEIGHT;

writeFileSync(
  new URL("../docs/demo.svg", import.meta.url),
  `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" role="img">
<title>The output of npm run demo</title>
<rect width="${width}" height="${height}" rx="8" fill="#0d1117"/>
<g font-family="${FONTS}" font-size="${FONT_SIZE}">
${lines.flatMap(draw).join("\n")}
</g>
</svg>
`,
);
