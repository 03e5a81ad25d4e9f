// The least that an HTTP proxy written for Node can do: each request and response piped, and not one byte looked at.
import { Agent, createServer, request } from "node:http";

const [port, target] = process.argv.slice(2).map(Number);
const agent = new Agent({ keepAlive: true });
createServer((incoming, outgoing) => {
  const { method, url: path, headers } = incoming;
  const forwarded = request({ host: "127.0.0.1", port: target, method, path, headers, agent }, (response) =>
    response.pipe(outgoing.writeHead(response.statusCode, response.headers)),
  );
  incoming.pipe(forwarded.on("error", () => outgoing.destroy()));
}).listen(port, "127.0.0.1");
