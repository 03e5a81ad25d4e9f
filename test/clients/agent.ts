import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished } from "vitest";
import { CLIENTS } from "./clients.ts";
import { startModel } from "./model.ts";
import { trackProcesses } from "./namespace.ts";

export const client = CLIENTS[process.env.CLIENT];

/** Starts the client in the project, and lets the test act as its model. */
export async function startAgent(where) {
  const model = await startModel(client.api);
  const save = (file, content) => where.write(`../home/${file}`, JSON.stringify(content));
  const { before, command, env } = client.setUp({ url: model.url, save });
  const started = trackProcesses();
  if (before) where.execute(before, env);

  const options = { cwd: where.dir, env: { ...where.env, ...env }, stdio: ["ignore", "pipe", "pipe"] };
  const child = spawn(command[0], command.slice(1), options);
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.on("data", (text) => {
      output += text;
    });
  }
  const exited = once(child, "exit");
  onTestFinished(({ task }) => {
    if (task.result.state === "fail")
      console.error(`The client:\n${output}\nThe trace:\n${where.trace().slice(-12_000)}`);
    for (const { pid } of started()) process.kill(pid, "SIGKILL");
  });

  async function nextStep() {
    const next = await Promise.race([model.nextStep(), exited.then(() => undefined)]);
    if (!next) throw new Error("The client ended before its model did.");
    return next;
  }

  let step = await nextStep();
  let count = 0;

  async function take(action) {
    const id = `call_${++count}`;
    step.reply({ id, ...action });
    step = await nextStep();
    return step.resultOf(id);
  }

  function call(tool, input = {}) {
    const name = client.toolName(tool);
    return take(client.wrap?.(name, input) ?? { name, namespace: client.namespace, input });
  }

  /** The tool as the model is shown it, as text, after one more step. Empty if it is not shown. */
  async function definition(tool) {
    const name = client.toolName(tool);
    // No two steps are alike, because clients stop a model that repeats itself.
    const result = await (client.search
      ? take(client.search(name, count))
      : call("get_server_logs", { lines: count + 1 }));
    return client.definitionIn?.(result) ?? JSON.stringify(step.tools.find((each) => each.name === name)) ?? "";
  }

  return {
    call,
    definition,
    /** All that the model has been sent. */
    context: () => step.sent,
    /** `stopProxy` ends a reloaderoo that the client did not start. */
    async finish(stopProxy = undefined) {
      step.reply({ text: "Done." });
      expect(await exited).toEqual([0, null]);
      await stopProxy?.();
      await expect.poll(started).toEqual([]);
    },
  };
}
