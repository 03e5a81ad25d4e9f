// The real proxy and supervisor between a simulated client and simulated servers, on a virtual clock.
import { PassThrough } from "node:stream";
import { vi } from "vitest";
import { EventStream } from "../../src/base/events.ts";
import { Failure } from "../../src/base/failure.ts";
import { deferred, sleep } from "../../src/base/time.ts";
import { LogRing } from "../../src/child/log-ring.ts";
import { ReloadProxy } from "../../src/proxy/proxy.ts";
import { ENVELOPE, INITIALIZE } from "./raw-client.ts";

const line = (message) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`;

function onLines(stream, listener) {
  let rest = "";
  stream.on("data", (chunk) => {
    const lines = (rest + chunk).split("\n");
    rest = lines.pop();
    for (const each of lines) listener(each);
  });
  return () => rest;
}

class SimulatedServer {
  alive = true;
  initialized = false;
  subscriptions = new Set();
  asked = new Map();
  nextId = 0;
  /** Output that waits behind a half-written line. */
  backlog = undefined;

  constructor(world, code) {
    Object.assign(this, {
      world,
      code,
      exit: deferred(),
      streams: { input: new PassThrough(), output: new PassThrough() },
    });
    const serve = () =>
      onLines(this.streams.output, (text) => this.alive && !this.frozen && this.receive(JSON.parse(text)));
    if (code.start === "crash") setTimeout(() => this.die(), code.startMs);
    else if (code.start !== "hang") setTimeout(serve, code.startMs);
  }

  get connection() {
    const lost = this.exit.promise;
    return {
      peer: this.streams,
      lost,
      ended: lost.then(() => sleep(this.code.lastWordsMs)).then(() => new Failure("The server exited.")),
      evidence: () => "",
      silenceHint: () => "",
      close: async () => {
        if (this.alive) await sleep(this.code.stopMs);
        this.die();
        return true;
      },
    };
  }

  die() {
    if (!this.alive) return;
    this.alive = false;
    this.streams.input.end();
    this.exit.resolve();
  }

  write(text) {
    if (this.backlog) this.backlog.push(text);
    else if (this.alive) this.streams.input.write(text);
  }

  receive({ id, method, params, result }) {
    const { world } = this;
    const answer = (value) => this.write(line({ id, result: value }));
    if (!method) return this.asked.get(id)?.(result);
    if (world.stateless)
      world.check(params._meta["io.modelcontextprotocol/protocolVersion"], `${method} came with no envelope`);
    else if (method === "notifications/initialized") world.check(!this.initialized, "initialized came twice");
    else world.check(this.initialized || method === "initialize", `${method} came before the handshake ended`);
    this.initialized ||= method === "notifications/initialized";

    const capabilities = { tools: {}, resources: { subscribe: true } };
    if (method === "initialize") answer({ protocolVersion: params.protocolVersion, capabilities });
    else if (method === "server/discover") answer({ supportedVersions: ["2026-07-28"], capabilities });
    else if (method === "tools/call") this.run(params.arguments, id);
    else if (method === "notifications/cancelled") this.subscriptions.delete(params.requestId);
    else if (method === "subscriptions/listen") {
      this.subscriptions.add(id);
      const _meta = { "io.modelcontextprotocol/subscriptionId": id };
      this.write(line({ method: "notifications/subscriptions/acknowledged", params: { _meta, notifications: {} } }));
    } else if (id !== undefined) {
      if (method === "resources/subscribe") this.subscriptions.add(params.uri);
      answer({ tools: [], resources: [], resourceTemplates: [] });
    }
  }

  run({ token, behaviour, ms }, id) {
    const { world } = this;
    world.check(!world.delivered.has(token), `call ${token} was delivered twice`);
    world.delivered.add(token);
    const answer = line({ id, result: { token, version: this.code.version } });
    if (behaviour === "quick") this.write(answer);
    if (behaviour === "slow") setTimeout(() => this.write(answer), ms);
    if (behaviour === "twice") this.write(answer + answer);
    if (behaviour === "noisy") this.write(`a banner\nno newline${answer}`);
    if (behaviour === "crash") this.die();
    if (behaviour === "freeze") this.frozen = true;
    if (behaviour === "sample" && world.stateless) this.write(answer);
    else if (behaviour === "sample") {
      this.asked.set(this.nextId, (reply) => {
        world.check(reply.token === token, `the answer to another server's question reached call ${token}`);
        this.write(answer);
      });
      this.write(line({ id: this.nextId++, method: "sampling/createMessage", params: { token } }));
    }
    if (behaviour === "partial" && !this.backlog) {
      this.write(answer.slice(0, 20));
      this.backlog = [answer.slice(20)];
      setTimeout(() => {
        const text = this.backlog.join("");
        this.backlog = undefined;
        this.write(text);
      }, ms);
    }
  }
}

export class World {
  violations = [];
  servers = [];
  ring = new LogRing();
  delivered = new Set();
  /** By id: the least version that may answer, and what came. */
  requests = new Map();
  questions = [];
  questionIds = new Set();
  unseenSaves = 0;
  leastVersion = 0;

  constructor({ stateless, code, settings = {} }) {
    Object.assign(this, { stateless, disk: { ...code, version: 0 }, toProxy: new PassThrough() });
    const output = new PassThrough();
    this.unfinishedOutput = onLines(output, (text) => this.hear(JSON.parse(text)));
    const timing = {
      restartDelay: 1000,
      drainTimeout: 5000,
      restartTimeout: 30_000,
      handshakeTimeout: 8000,
      holdMs: 38_000,
    };
    const usual = { era: "auto", devTools: "all", prefix: "", autoRestart: true, maxRestarts: 3, resubscribe: true };
    const all = { ...usual, ...timing, extraTools: [], maxMessageBytes: 1e6, ...settings };
    this.events = new EventStream();
    this.proxy = new ReloadProxy(this, {
      settings: () => all,
      events: this.events,
      ring: this.ring,
      report: (_level, message) => this.ring.add("system", message),
      echo() {},
      lastStart: { load() {}, saveSoon() {} },
    });
    this.proxy.connect("editor", { input: this.toProxy, output });
    void this.proxy.supervisor.reload({ kind: "launch", cause: "" });
  }

  checkFiles = (done) => {
    this.deliverSaves();
    done();
  };

  check(holds, violation) {
    if (!holds) this.violations.push(violation);
  }

  async prepare(signal, { rebuildAll }) {
    if (!rebuildAll) return;
    const source = this.disk;
    await sleep(source.buildMs, signal);
    if (source.start === "fails to build") throw new Failure("The build failed.");
    this.built = source;
  }

  async launch() {
    this.check(!this.server, "two servers ran at once");
    this.servers.push(new SimulatedServer(this, this.built));
    return this.servers.at(-1).connection;
  }

  /** As with real files, saves that came during the start are seen at its end. */
  async started() {
    await sleep(1);
    this.deliverSaves();
  }

  get server() {
    return this.servers.find(({ alive }) => alive);
  }

  /** As the SDK's clients do, it waits for the handshake's answer. */
  async connect() {
    if (this.stateless) return;
    const opening = this.request("initialize", INITIALIZE);
    while (opening.answers.length === 0) await this.wait(500);
    this.send({ method: "notifications/initialized" });
  }

  send(message, splitAt = 0) {
    const params = this.stateless && message.method ? { ...message.params, _meta: ENVELOPE } : message.params;
    const text = line({ ...message, params });
    for (const part of [text.slice(0, splitAt), text.slice(splitAt)]) if (part) this.toProxy.write(part);
  }

  request(method, params, splitAt = 0) {
    const request = {
      id: this.requests.size,
      method,
      params,
      leastVersion: this.leastVersion,
      answers: [],
      acknowledged: 0,
    };
    this.requests.set(request.id, request);
    this.send({ id: request.id, method, params }, splitAt);
    return request;
  }

  call(behaviour, ms = 0, splitAt = 0) {
    return this.request(
      "tools/call",
      { name: "work", arguments: { token: this.requests.size, behaviour, ms } },
      splitAt,
    );
  }

  cancel(request) {
    request.cancelled = true;
    this.send({ method: "notifications/cancelled", params: { requestId: request.id } });
  }

  edit(code) {
    this.disk = { ...code, version: this.disk.version + 1 };
    this.leastVersion = this.disk.version;
  }

  /** Its event comes late, unless the proxy asks. */
  save(code, lateByMs) {
    this.edit(code);
    this.unseenSaves++;
    setTimeout(() => this.deliverSaves(), lateByMs);
  }

  restart(code, force) {
    this.edit(code);
    return this.request("tools/call", { name: "restart_server", arguments: { force } });
  }

  deliverSaves() {
    if (this.unseenSaves > 0) void this.proxy.supervisor.reload({ kind: "request", cause: "", delayMs: 15 });
    this.unseenSaves = 0;
  }

  answerQuestion(index) {
    const [question] = this.questions.splice(index % this.questions.length, 1);
    if (question) this.send({ id: question.id, result: question.params });
  }

  wait = (ms) => vi.advanceTimersByTimeAsync(ms);

  hear(message) {
    const { jsonrpc, id, method, params, result } = message;
    this.check(jsonrpc === "2.0", "a line was not JSON-RPC");
    if (method && id !== undefined) {
      this.check(!this.questionIds.has(id), `the id ${id} was used for two questions`);
      this.questionIds.add(id);
      this.questions.push(message);
    } else if (method?.endsWith("acknowledged")) {
      this.requests.get(params._meta["io.modelcontextprotocol/subscriptionId"]).acknowledged++;
    } else if (!method && id !== null) {
      const request = this.requests.get(id);
      request.answers.push(message);
      if (result?.version === undefined) return;
      this.check(result.token === id, `request ${id} got the answer to ${result.token}`);
      this.check(result.version >= request.leastVersion, `request ${id} got old code's answer`);
    }
  }
}
