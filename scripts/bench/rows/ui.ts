import { spawn } from "node:child_process";
import { once } from "node:events";
import { setInterval } from "node:timers/promises";
import type { Page } from "playwright-core";
import { chromiumPath, launchChromium } from "../../chromium.ts";
import { median } from "../measure.ts";
import { RawClient } from "../raw-client.ts";
import type { Row } from "../row.ts";
import { scratchFolder } from "../scratch.ts";
import { leanServer, SERVER, type Words } from "../subjects.ts";
import { inFlight, roundTrip } from "../workloads.ts";

const CALLS_PER_SECOND = 200;
const ROUND_TRIPS = 2000;

async function startUi([program, ...args]: string[], cwd: string, words: string[]) {
  const child = spawn(program as string, [...args, "ui", "--no-open", ...words], { cwd });
  const [address] = await once(child.stdout, "data");
  return { address: String(address), at: Date.now(), stop: () => child.kill() && once(child, "exit") };
}

/** Each sample has a new tab, in a browser that is running. */
const inBrowser =
  (sample: (page: Page, self: string[]) => Promise<number>): Row["prepare"] =>
  async ({ role, prefix }) => {
    if (role !== "contender" || !chromiumPath()) return undefined;
    const browser = await launchChromium();
    const inNewTab = async () => {
      const page = await browser.newPage();
      return sample(page, prefix).finally(() => page.close());
    };
    return { sample: inNewTab, close: () => browser.close() };
  };

const FIRST_PAINT = `new Promise((done) => new PerformanceObserver((list) => {
  for (const { startTime } of list.getEntriesByName("first-contentful-paint")) done(performance.timeOrigin + startTime);
}).observe({ type: "paint", buffered: true }))`;

async function firstPaint(page: Page, self: string[]): Promise<number> {
  const ui = await startUi(self, scratchFolder(), ["--", ...SERVER]);
  try {
    await page.goto(ui.address);
    return Number(await page.evaluate(FIRST_PAINT)) - ui.at;
  } finally {
    await ui.stop();
  }
}

/** A client on a server of 1,000 tools, with a full journal, and a page that can join it. */
async function withSession<Result>(self: string[], work: (client: RawClient, address: string) => Promise<Result>) {
  const cwd = scratchFolder();
  const client = await RawClient.connect([...(self as Words), "--session", "dev", "--", ...leanServer(1000)], { cwd });
  const ui = await startUi(self, cwd, []);
  await inFlight(1000)(client);
  return work(client, ui.address).finally(() => Promise.all([ui.stop(), client.close()]));
}

const NOTE_LONGEST_FRAME = `let last = performance.now(); window.longest = 0;
  (function frame() { longest = Math.max(longest, performance.now() - last); last = performance.now(); requestAnimationFrame(frame); })()`;

const longestFrame = (page: Page, self: string[]) =>
  withSession(self, async (client, address) => {
    await page.goto(address);
    await page.getByRole("option").filter({ hasText: "fill" }).click();
    await page.evaluate(NOTE_LONGEST_FRAME);
    const over = new AbortController();
    const calling = (async () => {
      for await (const _ of setInterval(10_000 / CALLS_PER_SECOND, null, over)) await inFlight(10)(client);
    })().catch((error) => over.signal.aborted || Promise.reject(error));
    await page.getByLabel("length").fill("10000000");
    await page.keyboard.press("Enter");
    await page.getByText("MB shown").waitFor();
    for (const list of ["catalogue", "timeline"])
      await page.getByLabel(`Filter the ${list}`).pressSequentially("e 1", { delay: 400 });
    over.abort();
    await calling;
    return Number(await page.evaluate("longest"));
  });

const stalledTab = (page: Page, self: string[]) =>
  withSession(self, async (client, address) => {
    const timeCalls = async () => {
      const times: number[] = [];
      while (times.length < 2 * ROUND_TRIPS) times.push(await roundTrip(client));
      return median(times.slice(ROUND_TRIPS));
    };
    const without = await timeCalls();
    await page.goto(address);
    await page.getByText("tokens in all").waitFor();
    const debugging = await page.context().newCDPSession(page);
    await debugging.send("Debugger.enable");
    await debugging.send("Debugger.pause");
    return (await timeCalls()) / without;
  });

export const uiRows: Row[] = [
  {
    name: "ui: address to first paint",
    unit: "ms",
    target: { atMost: 500 },
    samples: 5,
    warmUps: 1,
    prepare: inBrowser(firstPaint),
  },
  { name: "ui: longest frame under load", unit: "ms", samples: 3, warmUps: 0, prepare: inBrowser(longestFrame) },
  { name: "ui: round trip with a stalled tab", unit: "x", samples: 5, warmUps: 0, prepare: inBrowser(stalledTab) },
];
