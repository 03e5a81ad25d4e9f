// The least that an HTTP inspector written for Node can do: shake hands, call, print, end the session.
const [url, name, args] = process.argv.slice(2);
const headers = { "content-type": "application/json", accept: "application/json, text/event-stream" };
const post = (message) => fetch(url, { method: "POST", headers, body: JSON.stringify({ jsonrpc: "2.0", ...message }) });

const clientInfo = { name: "bare-fetch", version: "1.0.0" };
const params = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo };
const greeting = await post({ id: 1, method: "initialize", params });
headers["mcp-session-id"] = greeting.headers.get("mcp-session-id");
headers["mcp-protocol-version"] = (await greeting.json()).result.protocolVersion;
await post({ method: "notifications/initialized" });

const answer = await post({ id: 2, method: "tools/call", params: { name, arguments: JSON.parse(args) } });
console.log(JSON.stringify((await answer.json()).result, null, 2));
await fetch(url, { method: "DELETE", headers });
