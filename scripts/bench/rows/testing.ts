import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { oneShot } from "../one-shot.ts";
import type { Row } from "../row.ts";
import { scratchFolder } from "../scratch.ts";
import { nodeScript, SERVER } from "../subjects.ts";

const TESTS = 1000;

const testNumbered = (number: number) => `
  - name: echoes ${number}
    call: echo
    arguments: { text: text ${number} }
    expect: { text: text ${number} }
`;

export const testingRows: Row[] = [
  {
    name: `test, ${TESTS.toLocaleString("en")} tests`,
    unit: "ms",
    target: 1.5,
    samples: 11,
    warmUps: 1,
    async prepare({ role, prefix }) {
      if (role === "direct") return undefined;
      const dir = scratchFolder();
      const tests = Array.from({ length: TESTS }, (_, index) => testNumbered(index + 1));
      writeFileSync(join(dir, "echo.mcp.yaml"), `version: 1\ntests:${tests.join("")}`);
      const before =
        role === "floor" ? [...nodeScript("programs/bare-calls.js"), String(TESTS)] : [...prefix, "test", "--"];
      const allPassed = (stdout: string) =>
        assert(stripVTControlCharacters(stdout).includes(`${TESTS} passed (${TESTS})`), "Not every test passed");
      return oneShot([...before, ...SERVER], allPassed, dir);
    },
  },
];
