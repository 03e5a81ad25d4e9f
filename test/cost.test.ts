import { existsSync } from "node:fs";
import { countTokens } from "gpt-tokenizer";
import { expect, test } from "vitest";
import { run } from "./support/command.ts";
import { BROKEN, project, referenceServer, SERVER, source } from "./support/project.ts";
import { proxy } from "./support/raw-client.ts";

const tool = (name, words, rest = {}) => ({
  name,
  description: "Grüße to you. ".repeat(words),
  inputSchema: { type: "object" },
  ...rest,
});
const TOOLS = [tool("small", 1), tool("large", 40), tool("medium", 10)];
const definition = ({ name, description, inputSchema }) => JSON.stringify({ name, description, inputSchema });
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

const check = (where, ...flags) => run(["check", "--slow-start", "60000", ...flags, "--", ...SERVER], where);
const costIn = async (where) => (await check(where, "--json")).json.cost;

test.each(["everything", "filesystem", "memory"])(
  "the estimate for server-%s is within 20% of a tokenizer",
  async (name) => {
    const where = project(null);
    const server = ["--", ...referenceServer(name), ...(name === "filesystem" ? ["."] : [])];
    const { cost } = (await run(["check", "--json", "--capabilities", "none", ...server], where)).json;
    const { tools } = (await run(["inspect", "list-tools", ...server], where)).json;
    const counted = sum(tools.map((each) => countTokens(definition(each))));
    expect(cost.tools).toHaveLength(tools.length);
    expect(Math.abs(cost.estimatedTokens / counted - 1)).toBeLessThan(0.2);
  },
);

test("check and list-tools --pretty give each tool's size, the largest first, and the total", async () => {
  const where = project(source({ tools: TOOLS, pageSize: 2 }));
  const { tools, bytes, estimatedTokens } = await costIn(where);
  expect(tools).toMatchObject(
    [1, 2, 0].map((at) => ({ name: TOOLS[at].name, bytes: Buffer.byteLength(definition(TOOLS[at])) })),
  );
  expect([bytes, estimatedTokens]).toEqual(
    ["bytes", "estimatedTokens"].map((key) => sum(tools.map((each) => each[key]))),
  );
  const rows = tools.map((each) => `${each.estimatedTokens} ${each.bytes} ${each.name}`);
  const table = ["Tokens (estimate) Bytes Tool", ...rows, `${estimatedTokens} ${bytes} in total, for 3 tools`].join(
    " ",
  );
  const listed = await run(["inspect", "list-tools", "--pretty", "--", ...SERVER], where);
  for (const { stdout } of [listed, await check(where)]) expect(stdout.replace(/\s+/g, " ")).toContain(table);
  expect(Object.keys((await run(["inspect", "list-tools", "--", ...SERVER], where)).json)).toEqual(["tools"]);
});

test("an icon, which no model is given, costs nothing", async () => {
  const icons = [{ src: `data:image/png;base64,${"QUJD".repeat(500)}` }];
  const { tools } = await costIn(project(source({ tools: [tool("a", 1), tool("b", 1, { icons })] })));
  expect(tools[1]).toEqual({ ...tools[0], name: "b" });
});

test("a server that does not start has no cost", async () => {
  expect(await costIn(project(BROKEN))).toBe(null);
});

test("--max-tokens passes at the estimate, and fails below it", async () => {
  const where = project(source({ tools: TOOLS }));
  const { estimatedTokens } = await costIn(where);
  expect((await check(where, "--max-tokens", String(estimatedTokens))).code).toBe(0);
  const over = await check(where, "--max-tokens", String(estimatedTokens - 1), "--snapshot", "mcp.json", "--update");
  expect(over.stdout).toContain(`error [token-budget] The tools take an estimated ${estimatedTokens} tokens`);
  expect([over.code, existsSync(where.path("mcp.json"))]).toEqual([1, false]);
});

test("restart_server gives the change that check would find", async () => {
  const where = project(source({ tools: TOOLS }));
  const client = await proxy(where, ["--name", "p"]);
  await client.toolNames();
  const before = await costIn(where);
  where.edit({ tools: [tool("small", 30), TOOLS[1], tool("new", 5)] });
  const growth = (await costIn(where)).estimatedTokens - before.estimatedTokens;
  expect(await client.text("p_restart_server")).toContain(`an estimated ${growth} more tokens.`);
  expect(await client.text("p_restart_server")).not.toContain("token");
  where.edit({ tools: TOOLS });
  expect(await client.text("p_restart_server")).toContain(`an estimated ${growth} fewer tokens.`);
});
