import { pathToFileURL } from "node:url";
import { describe, test } from "vitest";
import { served } from "./support/http.ts";
import { modern, project, referenceServer, SERVER } from "./support/project.ts";
import { expectNeverStale, PAIRINGS } from "./support/save-loop.ts";
import { LONG } from "./support/soak.ts";

/** It would listen on every interface, and reads its transport from its arguments. */
const everything = (word) => `import { Server } from "node:net";
const { listen } = Server.prototype;
Server.prototype.listen = function (port, done) { return listen.call(this, port, "127.0.0.1", done); };
process.env.WORD = "${word}";
process.argv[2] = process.env.PORT ? "streamableHttp" : "stdio";
await import("${pathToFileURL(referenceServer("everything")[1])}");`;

describe.each(PAIRINGS)("a client on %s and a server on %s are never stale", LONG, (...pairing) => {
  const settings = { file: "server.mjs", command: SERVER };

  test("with server-everything", () =>
    expectNeverStale(project(null), pairing, { ...settings, code: everything, tool: "get-env" }));

  test("with a stateless server on the 2.x SDK", () => {
    const code = (version) => (pairing[1] === "http" ? served({ kind: "stateless", version }) : modern({ version }));
    return expectNeverStale(project(null), pairing, { ...settings, code, tool: "version", stateless: true });
  });
});
