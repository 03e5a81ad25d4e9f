// The client for the suite's auth/* scenarios. It plays a user, who runs the login that an error names, and a browser.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { parseArgsStringToArgv } from "string-argv";

const MAIN = fileURLToPath(new URL("../../dist/main.js", import.meta.url));
const MAX_LOGINS = 2;
const { MCP_CONFORMANCE_SCENARIO: scenario, MCP_CONFORMANCE_PROTOCOL_VERSION: version } = process.env;
const context = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
const server = ["--url", process.argv.at(-1), "--era", version >= "2026-07-28" ? "stateless" : "handshake"];
const folder = mkdtempSync(join(homedir(), "auth-"));
const env = { ...process.env, RELOADEROO_AUTH_DIR: folder, RELOADEROO_CLIENT_SECRET: context.client_secret };

function fileWith(text) {
  writeFileSync(join(folder, "credential"), text);
  return join(folder, "credential");
}

const FLAGS = {
  "auth/basic-cimd": () => ["--client-metadata-url", "https://conformance-test.local/client-metadata.json"],
  "auth/pre-registration": () => ["--issuer", context.issuer],
  "auth/client-credentials-basic": () => ["--grant", "client-credentials"],
  "auth/client-credentials-jwt": () => [
    "--grant",
    "client-credentials",
    "--private-key-file",
    fileWith(context.private_key_pem),
  ],
  "auth/wif-jwt-bearer": () => ["--grant", "jwt-bearer", "--assertion-file", fileWith(context.valid_jwt)],
  "auth/enterprise-managed-authorization": () => [
    ...["--grant", "jwt-bearer", "--assertion-file", fileWith(context.idp_id_token)],
    ...["--idp-token-url", context.idp_token_endpoint, "--idp-client-id", context.idp_client_id],
  ],
};
const flags = [...(context.client_id ? ["--client-id", context.client_id] : []), ...(FLAGS[scenario]?.() ?? [])];

/** Gives stderr if the command fails. */
async function failureOf(...words) {
  const child = spawn(process.execPath, [MAIN, ...words], { env, stdio: ["ignore", "inherit", "pipe"] });
  const closed = once(child, "close");
  let stderr = "";
  for await (const line of createInterface({ input: child.stderr })) {
    stderr += `${line}\n`;
    if (/^http\S+$/.test(line)) await (await fetch(line)).text();
  }
  return (await closed)[0] === 0 ? undefined : stderr;
}

let logins = 0;
async function inspect(...words) {
  const failure = await failureOf("inspect", ...words, ...server);
  if (failure === undefined) return;
  const named = /reloaderoo (auth login .*)/.exec(JSON.parse(failure).error)?.[1];
  if (!named || logins++ === MAX_LOGINS) throw new Error(failure);
  const refusal = await failureOf(...parseArgsStringToArgv(named), "--no-browser", ...flags);
  if (refusal !== undefined) throw new Error(refusal);
  await inspect(...words);
}

await inspect("list-tools");
await inspect("call-tool", "test-tool");
