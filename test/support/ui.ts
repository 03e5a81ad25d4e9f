import { once } from "node:events";
import { createInterface } from "node:readline";
import { start } from "./command.ts";

/** Runs `reloaderoo ui` until the test ends. */
export async function startUi(where, words = [], { opens = false, env = {} } = {}) {
  const started = start(["ui", ...(opens ? [] : ["--no-open"]), ...words], where, env);
  const ended = started.closed.then(() => Promise.reject(new Error(`ui has ended: ${started.stderr}`)));
  ended.catch(() => {});
  const [address] = await Promise.race([once(createInterface({ input: started.child.stdout }), "line"), ended]);
  const url = new URL(address);
  const token = new URLSearchParams(url.hash.slice(1)).get("token");
  const post = (name, input = {}, signal = undefined) =>
    fetch(new URL(`/operations/${name}`, url), {
      ...{ method: "POST", body: JSON.stringify(input), signal },
      headers: { authorization: `Bearer ${token}` },
    });
  return Object.assign(started, {
    url,
    token,
    post,
    /** The last event of an operation. */
    ask: async (name, input) => JSON.parse((await (await post(name, input)).text()).trimEnd().split("\n").at(-1)),
    stop: () => started.child.kill() && started.exited,
  });
}
