/** Servers that speak HTTP: one that we start, or one that something else runs. */
import { Failure } from "../../base/failure.ts";
import { deferred, sleep, TIMED_OUT, within } from "../../base/time.ts";
import { type Child, describeExit } from "../../child/child.ts";
import type { Command } from "../../child/command.ts";
import { PORT_MARK, type ServerAddress } from "../../config/plan.ts";
import { DEFAULT_MAX_MESSAGE_BYTES } from "../../jsonrpc/wire.ts";
import { type Connection, type HttpServer, Unreachable } from "../../mcp/connection.ts";
import type { StdioOptions } from "../stdio.ts";
import { HttpConnection, type HttpConnectionOptions, silenceHintFor } from "./connection.ts";
import { type Endpoint, type Header, parseHeader, publicUrl, readEndpoint } from "./endpoint.ts";
import { HttpClient } from "./exchange.ts";
import { accepts, freePort, heldByAnother, isListening, portOf } from "./port.ts";

/** A server's sockets close just before it exits, and the exit code explains more. */
const EXIT_AFTER_SOCKET_MS = 300;
const LONGEST_POLL_MS = 50;

export function endpointOf({ url, headers, defaultHeaders = [] }: ServerAddress, port?: number): Endpoint {
  const given = headers.map(parseHeader);
  const isReplaced = ([name]: Header) => given.some(([other]) => other.toLowerCase() === name.toLowerCase());
  const all = [...defaultHeaders.filter((header) => !isReplaced(header)), ...given];
  return readEndpoint(url.replaceAll(PORT_MARK, String(port)), all);
}

/** Gives each start of a server its port. A port that we pick is kept while it is free, so that a warm spare fits. */
export class Ports {
  private picked: number | undefined;

  async assign(command: Command, address: ServerAddress): Promise<{ command: Command; endpoint: Endpoint }> {
    const picks = address.url.includes(PORT_MARK);
    if (picks && (!this.picked || (await accepts(endpointOf(address, this.picked).url))))
      this.picked = await freePort();
    const endpoint = endpointOf(address, this.picked);
    if (!picks && (await accepts(endpoint.url))) throw heldByAnother(endpoint.url);
    const port = portOf(endpoint.url);
    const filled = (text: string) => text.replaceAll(PORT_MARK, String(port));
    const env = Object.fromEntries(Object.entries(command.env).map(([name, value]) => [name, value && filled(value)]));
    return { command: { ...command, args: command.args.map(filled), env, port }, endpoint };
  }
}

/** A port forwarder accepts connections before the server behind it does. */
async function answers(endpoint: Endpoint): Promise<boolean> {
  const http = new HttpClient(endpoint, { maxMessageBytes: DEFAULT_MAX_MESSAGE_BYTES });
  return http
    .send(undefined, { method: "OPTIONS" }, undefined, (request) => request.end())
    .then(
      () => true,
      (error) => !(error instanceof Unreachable),
    )
    .finally(() => http.close());
}

async function untilItAnswers(child: Child, endpoint: Endpoint, isWanted: () => boolean): Promise<void> {
  for (const startedAt = performance.now(); isWanted(); ) {
    if ((await accepts(endpoint.url)) && (isListening(child, endpoint.url) || (await answers(endpoint)))) return;
    // A wait of a fiftieth more is hardly noticed, and asking takes time from the server's start.
    await sleep(Math.min(1 + (performance.now() - startedAt) / 50, LONGEST_POLL_MS));
  }
  await new Promise(() => {});
}

/** Without `started`, something else runs the server, and it is never lost: only its sessions are. */
export function httpServer(
  endpoint: Endpoint,
  options: Pick<HttpConnectionOptions, "sse" | "isRenewed">,
  started?: { child: Child; stdio: StdioOptions },
): HttpServer {
  const connections = new Set<HttpConnection>();
  const others = new Set<() => void>();
  const child = started?.child;
  const never = deferred<never>().promise;
  let isUp = true;
  let hasAnswered = !child;
  void child?.exited.then(() => {
    isUp = false;
  });
  const evidence = () => (started ? started.child.evidence(started.stdio.fullLogHint) : "");
  const survives = child && (async () => (await within(child.exited, EXIT_AFTER_SOCKET_MS)) === TIMED_OUT || never);
  const ready = child ? untilItAnswers(child, endpoint, () => isUp) : Promise.resolve();
  ready.then(
    () => {
      hasAnswered = true;
    },
    () => {},
  );
  return {
    url: endpoint.url,
    ready,
    lost: child?.exited ?? never,
    ended:
      child?.ended.then((exit) => new Failure(`The server ${describeExit(exit)}.`, { evidence: evidence() })) ?? never,
    evidence,
    silenceHint: () =>
      hasAnswered
        ? silenceHintFor(endpoint)
        : `Nothing listens at ${publicUrl(endpoint.url)} yet. Check that the server is given that host and port.`,
    connect(client) {
      const connection = new HttpConnection(endpoint, { ...options, client, survives });
      connections.add(connection);
      void connection.ended.then(() => connections.delete(connection));
      return connection;
    },
    onClose(close) {
      others.add(close);
      return () => others.delete(close);
    },
    async close(grace) {
      isUp = false;
      for (const close of others) close();
      if (!child) return (await Promise.all([...connections].map((each) => each.close()))).every(Boolean);
      for (const connection of connections) connection.destroy();
      // It does not read its input, so the end of that would not stop it.
      await child.stop({ ...grace, stdinMs: 0 });
      return true;
    },
  };
}

/** The server as one connection, for a command that has it to itself. Messages wait until it answers. */
export function soleConnection(server: HttpServer, pid: number | undefined): Connection {
  const connection = server.connect();
  const isReady = server.ready.then(() => true);
  const failedStart = server.ready.then(() => connection.ended, Failure.from);
  const ended = Promise.race([server.ended, failedStart]);
  return {
    ...server,
    pid,
    lost: ended,
    ended,
    evidence: () => [server.evidence(), connection.evidence()].filter(Boolean).join("\n"),
    peer(options, listener) {
      const wire = (connection as HttpConnection).peer(options, listener);
      return {
        send: (json) =>
          void isReady.then(
            () => wire.send(json),
            () => {},
          ),
      };
    },
    async close(grace) {
      if (pid) await connection.close(grace);
      return server.close(grace);
    },
  };
}
