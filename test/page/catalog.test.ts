import { expect, test } from "vitest";
import { BROKEN, modern, project, referenceServer, source } from "../support/project.ts";
import { startUi } from "../support/ui.ts";
import { alone, openTab, withAgent } from "./browser.ts";

const tool = (name, properties, required = []) => ({
  name,
  description: name,
  inputSchema: { type: "object", properties, required },
});

test("lists tools, resources and prompts, with the last reload's changes, findings and tokens", async () => {
  const lists = { prompts: ["welcome"], resources: ["note://one"] };
  const before = [tool("echo", { a: { type: "string" } }), "old"];
  const { where, page, item, shows, press, result, screenshot } = await withAgent(source({ tools: before, ...lists }));
  await item(/^echo~\d+$/).waitFor();
  await page.getByText(/An estimated \d+ tokens in all/).waitFor();
  await shows("Nothing in the lists would trouble a client");
  where.edit({ tools: [tool("echo", { a: { type: "string" } }, ["a"]), tool("new one", {})], ...lists });
  await shows("Changed tool echo (breaking): argument a");
  await item(/^oldremoved$/).waitFor();
  await screenshot("overview");
  await item(/^new oneaddedwarning/).click();
  await shows('The name contains " "');
  await press("Resources 1");
  await item("note://one").click();
  await press("Run");
  await result("one");
  await press("Prompts 1");
  await item("welcome").click();
  await press("Run");
  await result("user");
});

test("makes a call from a form that follows the schema, and what was typed survives reloads", async () => {
  const properties = {
    zip: { type: "string", description: "With its zeros" },
    id: { type: "integer" },
    unit: { $ref: "#/properties/other" },
    other: { enum: ["C", "F"], default: "C" },
    exact: { type: "boolean" },
    tags: { type: "array", items: { type: "string" } },
  };
  const tools = [tool("line", properties, ["zip"])];
  const { where, page, item, field, press, result, shows, state, screenshot } = await alone(source({ tools }));
  await item("line").click();
  await field("zip").fill("007");
  await field("id").fill("many");
  await field("unit").selectOption("F");
  await field("exact").selectOption("false");
  await field("tags").fill('["a"');
  await press("Run");
  await shows("tags must be JSON");
  await field("tags").fill('["a"]');
  await press("Run");
  await shows("id must be integer, not 'many'");
  await field("id").fill("9007199254740993");

  where.edit(BROKEN);
  await state("Broken");
  await page.reload();
  await state("Broken");
  where.edit({ tools: [tool("line", { ...properties, added: { type: "string" } }, ["zip"])] });
  await field("added").waitFor();
  await press("Run");
  const sent = { zip: "007", id: 0, unit: "F", exact: false, tags: ["a"] };
  await result('"id": 9007199254740993');
  expect(where.calls("line")[0].params.arguments).toEqual({ ...sent, id: 2 ** 53 });
  await screenshot("form");

  await press("Edit as JSON");
  await field("Arguments as JSON").fill('{"zip": 7, "unlisted": null}');
  await press("Edit as a form");
  await shows("The form cannot hold these arguments");
  await press("Run");
  await result('"unlisted": null');
});

test.each(["handshake", "stateless"])("answers elicitation and sampling in the %s era", async (era) => {
  const { page, item, field, press, result, shows, screenshot } = await alone(modern(), {}, ["--era", era]);
  await item("confirm").click();
  await press("Run");
  await page.getByRole("dialog").getByText("Sure?").waitFor();
  await field("sure").selectOption("true");
  await screenshot("elicitation");
  await press("Accept");
  await result('"sure": true');
  await press("Run again");
  await shows("the same answer");
  await press("Run");
  await press("Decline");
  await result('"action": "decline"');
  await item("sample").click();
  await press("Run");
  await page.getByRole("dialog").getByText("Hi", { exact: true }).waitFor();
  await page.getByLabel("Your answer").fill("Hello");
  await press("Send");
  await result('"text": "Hello"');
});

test("shows a call's progress, and cancels it", async () => {
  const { where, item, press, field, shows, row } = await alone(source({ tools: ["ticks"] }));
  await item("ticks").click();
  await press("Edit as JSON");
  await field("Arguments as JSON").fill('{"steps": 100000, "ms": 20}');
  await press("Run");
  await shows("[progress]");
  await press("Cancel");
  await shows("Cancelled");
  await row("ticks").getByRole("img", { name: "cancelled" }).waitFor();
  await expect.poll(() => where.received("notifications/cancelled")).toHaveLength(1);
});

test("calls the reference server over HTTP", async () => {
  const where = project(null, { ".env": "PORT={port}" });
  const words = [
    "--url",
    "http://127.0.0.1:{port}/mcp",
    "--env-file",
    ".env",
    "--",
    ...referenceServer("everything"),
    "streamableHttp",
  ];
  const { page, item, field, press, result, details, screenshot } = await openTab((await startUi(where, words)).url);
  await item("get-sum").click();
  await field("a").fill("2");
  await field("b").fill("3");
  await press("Run");
  await result("is 5");
  await item("get-tiny-image").click();
  await press("Run");
  await details.locator("img").waitFor();
  await screenshot("everything");
  await page.getByRole("button", { name: /^Resources/ }).click();
  await item("text/{resourceId}").click();
  await field("uri").fill("demo://resource/dynamic/text/7");
  await press("Run");
  await result("Resource 7");
});
