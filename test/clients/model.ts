import { EventEmitter, on, once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/** A model API on loopback whose replies the test chooses. `steps` gives the requests of the client's loop, in order. */
export async function startModel(api) {
  const arrivals = new EventEmitter();
  const steps = on(arrivals, "step");
  const server = createServer(async (request, response) => {
    const sent = await text(request).catch(() => "{}");
    if (!api.path.test(request.url.split("?")[0])) return response.writeHead(404).end("{}");
    const body = JSON.parse(sent);
    function reply(content) {
      response.writeHead(200, { "content-type": "text/event-stream" });
      for (const event of api.events({ id: "reply", ...content })) {
        response.write(`${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`);
      }
      response.end(api.last);
    }
    const tools = api.tools(body);
    // A request without tools is not of the loop: it asks for a title, say.
    if (tools.length === 0) reply({ text: "Fine." });
    else arrivals.emit("step", { sent, tools, reply, resultOf: (id) => JSON.stringify(api.result(body, id)) });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, nextStep: async () => (await steps.next()).value[0] };
}
