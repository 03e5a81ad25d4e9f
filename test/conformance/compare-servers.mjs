// Runs the suite's server scenarios against a server directly and through --listen, and compares them check by check.
// Usage: compare-servers.mjs SUITE [COMMAND...], where the command serves /mcp on {port}. It needs a network of its own.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { fileURLToPath } from "node:url";

const [suite, ...given] = process.argv.slice(2);
const NODE = process.execPath;
const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url));
const OWN_SERVER = [NODE, pathOf("server.mjs")];
const RELOADEROO = JSON.parse(process.env.RELOADEROO_COMMAND ?? "null") ?? [NODE, pathOf("../../dist/main.js")];
/** With none, the suite runs each scenario at a revision of its own choice, and those of extensions too. */
const REVISIONS = ["2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28", undefined];
/** The comparison shows little on a server that fails the checks. Ours has no extensions, so those may fail. */
const LEAST_SHARE_PASSED = 0.8;

/** The checks that the suite may skip, each with its reason. None may get another status. */
const MAY_BE_ABSENT = {
  "stdio server-sse-polling server-sse-disconnect-resume": "A server on stdio cannot end a call's stream.",
  "stdio server-sse-multiple-streams server-sse-streams-functional": "A quick answer is sent as JSON.",
};

const command = given.length > 0 ? given : [...OWN_SERVER, "{port}"];
const listening = (port) => [...RELOADEROO, "--listen", port];
const WAYS = {
  direct: (port) => command.map((word) => word.replaceAll("{port}", port)),
  http: (port) => [...listening(port), "--url", "http://127.0.0.1:{port}/mcp", "--", ...command],
  ...(given.length === 0 && { stdio: (port) => [...listening(port), "--", ...OWN_SERVER] }),
};

const accepts = (port) =>
  new Promise((resolve) => {
    const socket = connect(port, "127.0.0.1", () => resolve(socket.destroy())).on("error", () => resolve(false));
  });

let lastPort = 4000;

/** The statuses of each check, by scenario and id. Entries of the status INFO are the suite's log. */
async function checksOf(way, revision) {
  const port = String(++lastPort);
  const folder = mkdtempSync(join(tmpdir(), "conformance-"));
  const [program, ...args] = WAYS[way](port);
  const server = spawn(program, args, { stdio: "ignore" });
  const exited = once(server, "exit");
  try {
    while (!(await accepts(port))) {
      if (server.exitCode !== null) throw new Error(`${[program, ...args].join(" ")} has exited.`);
      await pause(20);
    }
    const flags = ["--url", `http://localhost:${port}/mcp`, "--suite", "all", "-o", folder];
    if (revision) flags.push("--spec-version", revision);
    await once(spawn(NODE, [suite, "server", ...flags], { stdio: "ignore" }), "exit");
    const checks = new Map();
    for (const name of readdirSync(folder)) {
      const scenario = name.replace(/^server-|-\d{4}-\d\d-\d\dT.*/g, "");
      for (const { id, status, errorMessage } of JSON.parse(readFileSync(join(folder, name, "checks.json"), "utf8"))) {
        const key = `${scenario} ${id}`;
        if (status !== "INFO") checks.set(key, [...(checks.get(key) ?? []), { status, errorMessage }]);
      }
    }
    return checks;
  } finally {
    server.kill();
    await exited;
    rmSync(folder, { recursive: true });
  }
}

const statuses = (results = []) => results.map(({ status }) => status).join(",") || "absent";
const problems = [];

for (const revision of REVISIONS) {
  // A server on stdio has one connection, and so one era.
  const ways = Object.keys(WAYS).filter((way) => revision || way !== "stdio");
  const title = revision ?? "With extensions";
  const [direct, ...others] = await Promise.all(ways.map((way) => checksOf(way, revision)));
  const passed = [...direct.values()].filter((results) => results.every(({ status }) => status === "SUCCESS")).length;
  console.log(`${title}: the server passes ${passed} of ${direct.size} checks by itself`);
  if (revision && !(passed / direct.size >= LEAST_SHARE_PASSED))
    problems.push(`${title}: the server passes too few checks`);
  for (const [index, checks] of others.entries()) {
    const way = ways[index + 1];
    const keys = [...new Set([...direct.keys(), ...checks.keys()])];
    const different = keys.filter((key) => statuses(direct.get(key)) !== statuses(checks.get(key)));
    console.log(`  through --listen, on ${way}: ${keys.length - different.length} the same`);
    for (const key of different) {
      const change = `${key}: ${statuses(direct.get(key))} directly, ${statuses(checks.get(key))} on ${way}`;
      const reason = !checks.has(key) && MAY_BE_ABSENT[`${way} ${key}`];
      const said = checks.get(key)?.find(({ errorMessage }) => errorMessage)?.errorMessage ?? "";
      if (reason) console.log(`    ${change}. ${reason}`);
      else problems.push(`${title} ${change}. ${said}`);
    }
  }
}

for (const problem of problems) console.log(`FAILED  ${problem}`);
process.exitCode = problems.length > 0 ? 1 : 0;
