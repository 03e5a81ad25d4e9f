import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { expect, test } from "vitest";
import { REPOSITORY } from "./support/project.ts";

const read = (path) => readFileSync(join(REPOSITORY, path), "utf8");
const sources = readdirSync(join(REPOSITORY, "src"), { recursive: true }).filter((path) => path.endsWith(".ts"));
const folderOf = (path) => path.split(sep)[0];

test("imports point downward in the architecture's table of folders", () => {
  const rows = read("docs/architecture.md")
    .split("## Folders")[1]
    .match(/^\| `[^|]*/gm);
  const rowOf = (path) => rows.findIndex((row) => new RegExp(`\`${folderOf(path)}/?\``).test(row));
  const upward = sources.flatMap((path) =>
    [...read(join("src", path)).matchAll(/(?:from |import\()"(\.[^"]+\.ts)"/g)]
      .map(([, target]) => join(dirname(path), target))
      .filter((target) => rowOf(path) < 0 || rowOf(target) < rowOf(path))
      .map((target) => `${path} imports ${target}`),
  );
  expect(upward).toEqual([]);
});

test("only mcp/ tests which era a connection is in", () => {
  const testing = sources.filter((path) => /[!=]== "(handshake|stateless)"/.test(read(join("src", path))));
  expect(new Set(testing.map(folderOf))).toEqual(new Set(["mcp"]));
});
