import { freePort } from "../../../src/transport/http/port.ts";
import { HttpClient, serve } from "../http-client.ts";
import { RawClient } from "../raw-client.ts";
import type { Probe, Row } from "../row.ts";
import { nodeScript, SERVER, type Subject, type Words } from "../subjects.ts";
import { inFlight, largeResult, roundTrip, type Workload } from "../workloads.ts";

const HTTP_SERVER = nodeScript("programs/http-server.js");

async function through(port: number, commands: Words[], sample: (client: HttpClient) => Promise<number>) {
  const stops = commands.map((command) => serve(command));
  const client = await HttpClient.connect(port);
  const close = async () => {
    client.close();
    await Promise.all(stops.map((stop) => stop()));
  };
  return { sample: () => sample(client), close } satisfies Probe;
}

/** `responses` is how the server answers: with a JSON body, or with an event stream. */
const beforeHttp =
  (workload: Workload, responses: "json" | "events"): Row["prepare"] =>
  async ({ role, prefix }) => {
    const [front, back] = [await freePort(), await freePort()];
    const server = (port: unknown): Words => [...HTTP_SERVER, responses, String(port)];
    const ours = ["--listen", String(front), "--url", "http://127.0.0.1:{port}/mcp", "--", ...server("{port}")];
    const forwarder: Words = [...nodeScript("programs/bare-forwarder.js"), String(front), String(back)];
    const commands = { direct: [server(front)], floor: [server(back), forwarder], contender: [[...prefix, ...ours]] };
    return role in commands ? through(front, commands[role as "direct"] as Words[], workload) : undefined;
  };

function bridgeCommand({ role, prefix }: Subject, port: number): Words | undefined {
  if (role === "contender") return [...prefix, "--listen", String(port), "--", ...SERVER] as Words;
  if (!prefix.some((word) => word.includes("{port}"))) return undefined;
  const filled = (word: string) => word.replace("{port}", String(port)).replace("{stdio}", SERVER.join(" "));
  return prefix.flatMap((word, index) =>
    word === "{stdio}" && prefix[index - 1] === "--" ? SERVER : filled(word),
  ) as Words;
}

/** Each sample is a call over HTTP less a call to the same server on stdio. */
const addedBeforeStdio: Row = {
  name: "--listen, time added to stdio",
  unit: "ms",
  target: { ofPeers: 0.5 },
  forPeers: true,
  samples: 2000,
  warmUps: 2000,
  async prepare(subject) {
    const port = await freePort();
    const command = bridgeCommand(subject, port);
    if (!command) return undefined;
    const direct = await RawClient.connect(SERVER);
    const probe = await through(
      port,
      [command],
      async (client) => (await roundTrip(client)) - (await roundTrip(direct)),
    );
    return { ...probe, close: () => probe.close().then(() => direct.close()) };
  },
};

const CALLS = { unit: "ms", target: 1.2, samples: 2000, warmUps: 2000 } as const;

export const listenRows: Row[] = [
  { ...CALLS, name: "--listen, call to HTTP", prepare: beforeHttp(roundTrip, "json") },
  { ...CALLS, name: "--listen, call to HTTP, streamed", prepare: beforeHttp(roundTrip, "events") },
  addedBeforeStdio,
  {
    name: "scale: --listen, 64 in flight",
    unit: "ms",
    samples: 40,
    warmUps: 30,
    prepare: beforeHttp(inFlight(64), "events"),
  },
  {
    name: "scale: --listen, 10 MB result",
    unit: "ms",
    samples: 7,
    warmUps: 2,
    prepare: beforeHttp(largeResult(1e7), "events"),
  },
];
