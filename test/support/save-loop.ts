import { expect } from "vitest";
import { handshakeOver, listenOn, statelessOver, URL_FLAG } from "./http.ts";
import { proxy, rawProxy } from "./raw-client.ts";
import { SOAK } from "./soak.ts";

const SAVES = SOAK ? 200 : 4;

/** Each pairing of the client's transport and the server's. */
export const PAIRINGS = ["stdio", "http"].flatMap((client) => ["stdio", "http"].map((server) => [client, server]));

/**
 * Saves `file` again and again, and calls at once each time. `code(word)` is a server whose `tool` says that word, and
 * which serves HTTP if it has `PORT`.
 */
export async function expectNeverStale(where, [client, server], { file, code, command, tool, stateless = false }) {
  where.write(file, code("word-0."));
  const flags = ["--watch", file, ...(server === "http" ? URL_FLAG : [])];
  const env = { PORT: server === "http" ? "{port}" : "" };
  const connect = {
    http: async () => (stateless ? statelessOver : handshakeOver)((await listenOn(where, flags, command, env)).url),
    stdio: () => (stateless ? rawProxy : proxy)(where, flags, { command, env, stateless }),
  };
  const connected = await connect[client]();
  for (let save = 0; save <= SAVES; save++) {
    if (save > 0) where.write(file, code(`word-${save}.`));
    expect(await connected.text(tool, {})).toContain(`word-${save}.`);
  }
}
