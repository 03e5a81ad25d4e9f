import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, onTestFinished } from "vitest";
import { launchChromium } from "../../scripts/chromium.ts";
import { start } from "../support/command.ts";
import { NODE, project, REPOSITORY } from "../support/project.ts";
import { rawClient } from "../support/raw-client.ts";
import { startUi } from "../support/ui.ts";

const SCREENSHOTS = join(REPOSITORY, ".cache/screenshots");

const browser = await launchChromium();
afterAll(() => browser.close());

/** A tab at `url`. An uncaught error in the page fails the test. */
export async function openTab(url, options = {}) {
  const permissions = ["clipboard-read", "clipboard-write"];
  const context = await browser.newContext({ viewport: { width: 1400, height: 850 }, permissions, ...options });
  const page = await context.newPage();
  page.setDefaultTimeout(20_000);
  const errors = [];
  page.on("pageerror", (error) => errors.push(error.stack));
  onTestFinished(async () => {
    await context.close();
    expect(errors).toEqual([]);
  });
  await page.goto(String(url));
  const details = page.locator("#details");
  const option = (list, text) =>
    page.getByRole("listbox", { name: list }).getByRole("option").filter({ hasText: text });
  const shows = (locator, text) => locator.getByText(text).first().waitFor();
  return {
    page,
    details,
    row: (text) => option("timeline", text),
    item: (text) => option("catalogue", text),
    rows: () => option("timeline", "").locator(".main").allInnerTexts(),
    press: (name) => page.getByRole("button", { name, exact: true }).click(),
    field: (name) => page.getByLabel(name, { exact: true }),
    shows: (text) => shows(details, text),
    says: (text) => shows(page.locator("header"), text),
    state: (text) => shows(page.locator("header .state"), text),
    result: (text) => shows(page.getByRole("region", { name: "Result" }), text),
    /** For a person to look at. */
    screenshot(name) {
      mkdirSync(SCREENSHOTS, { recursive: true });
      return page.screenshot({ path: join(SCREENSHOTS, `${name}.png`) });
    },
  };
}

export const configFor = (more = "") => `${more}\n[run]\ncommand = ${JSON.stringify(NODE)}\nargs = ["server.mjs"]\n`;

export const connectAgent = (where) => rawClient(start(["dev"], where)).initialize();

/** An agent on `dev`, and the page that has joined it. */
export async function withAgent(server, files = {}, options = {}) {
  const where = project(server, { "reloaderoo.toml": configFor(), ...files });
  const agent = await connectAgent(where);
  const ui = await startUi(where);
  return { where, agent, ui, ...(await openTab(ui.url, options)) };
}

/** The page with a server of its own. */
export async function alone(server, files = {}, words = []) {
  const where = project(server, { "reloaderoo.toml": configFor(), ...files });
  const ui = await startUi(where, words);
  return { where, ui, ...(await openTab(ui.url)) };
}
