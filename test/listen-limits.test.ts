import { text as readText } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { eventsOf, listenOn, ON_PORT, open, plainHttp, RESUMES, rawSession, send, URL_FLAG } from "./support/http.ts";
import { project, source } from "./support/project.ts";
import { INITIALIZE } from "./support/raw-client.ts";
import { descriptorCount, LINUX, MIB, peakMB } from "./support/resources.ts";
import { LONG } from "./support/soak.ts";

const OPENING = { message: { id: 0, method: "initialize", params: INITIALIZE } };
const news = (data) => ({ method: "notifications/news", params: { data } });

/** Has the server send a notification that belongs to no call. */
const announce = (url, { callOf, headers }, data) => send(url, { message: callOf("notify", news(data)), headers });

describe("the limits of --listen", LONG, () => {
  test("a client that does not read is cut off, holds up nobody, and costs bounded memory", async () => {
    const { url, child } = await listenOn(project());
    const [slow, other] = [await rawSession(url), await rawSession(url)];
    const unread = await open(url, { headers: slow.headers });
    const megabyte = "x".repeat(MIB);
    for (let count = 0; count < 400; count++) expect((await announce(url, other, megabyte)).status).toBe(200);
    let received = 0;
    await new Promise((resolve) => unread.on("data", ({ length }) => (received += length)).on("close", resolve));
    expect(unread.complete).toBe(false);
    expect(received).toBeLessThan(64 * MIB);
    expect(await slow.text("version")).toBe("one");
    if (LINUX) expect(peakMB(child.pid)).toBeLessThan(350);
  });

  test("a client with no stream gets the last 100 small messages when it opens one", async () => {
    const { url } = await listenOn(project());
    const session = await rawSession(url);
    for (let count = 1; count <= 110; count++) await announce(url, session, count);
    await announce(url, session, "x".repeat(64 * 1024));
    const stream = await open(url, { headers: session.headers });
    await send(url, { method: "DELETE", headers: session.headers });
    const seen = [];
    for await (const { message } of eventsOf(stream)) seen.push(message.params.data);
    expect(seen).toEqual(Array.from({ length: 100 }, (_, index) => index + 11));
  });

  test("when all 256 sessions have something open, a new client gets 503 until one is idle", async () => {
    const { url } = await listenOn(project());
    const streams = [];
    while (streams.length < 256) {
      const id = (await send(url, OPENING)).headers["mcp-session-id"];
      streams.push(await open(url, { headers: { "mcp-session-id": id } }));
    }
    expect(await send(url, OPENING)).toMatchObject({ status: 503, body: expect.stringContaining("All 256 sessions") });
    streams[7].destroy();
    await expect.poll(async () => (await send(url, OPENING)).status).toBe(200);
  });

  test("only the latest events are kept for a client that resumes", async () => {
    const { url } = await listenOn(project(source()));
    const { callOf, headers } = await rawSession(url, RESUMES);
    /** The first id of a stream whose answer is as large as its request's id. */
    async function finishedStream(bytes) {
      const { body } = await send(url, {
        message: { ...callOf("sleep", { ms: 200 }), id: "x".repeat(bytes) },
        headers,
      });
      return /^id: (.*)/m.exec(body)[1];
    }
    const resume = async (id) => {
      const response = await open(url, { headers: { ...headers, "last-event-id": id } });
      return [response.statusCode, (await readText(response)).includes('"result"')];
    };
    const first = await finishedStream(1);
    expect(await resume(first)).toEqual([200, true]);
    const large = await finishedStream(17 * MIB);
    expect([await resume(first), await resume(large)]).toEqual([
      [204, false],
      [200, true],
    ]);
  });

  test.runIf(LINUX)("sessions that come and go, across reloads, leave no socket open", async () => {
    const where = project(plainHttp());
    const { url, child } = await listenOn(where, [...URL_FLAG, "--no-warm"], ON_PORT);
    async function comeAndGo() {
      const sessions = await Promise.all(Array.from({ length: 30 }, () => rawSession(url)));
      for (const { headers, callOf } of sessions) {
        (await open(url, { headers })).destroy();
        (await open(url, { headers, message: callOf("sleep", { ms: 100 }) })).destroy();
      }
      await sessions[0].call("restart_server");
      for (const session of sessions) expect(await session.text("version")).toBe("one");
      for (const { headers } of sessions) await send(url, { method: "DELETE", headers });
    }
    await (await rawSession(url)).call("version");
    const before = descriptorCount(child.pid);
    await comeAndGo();
    await expect.poll(() => descriptorCount(child.pid)).toBeLessThanOrEqual(before);
  });
});
