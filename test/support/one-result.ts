/** One result that suits the handshake, the list and a call, so that a server only has to find each request's id. */
const RESULT = JSON.stringify({
  protocolVersion: "2025-11-25",
  capabilities: { tools: {} },
  serverInfo: { name: "words", version: "1" },
  tools: [{ name: "answer", inputSchema: { type: "object" } }],
  content: [{ type: "text", text: "%s" }],
});

/** A format that takes the id and a word. */
export const ANSWER = `{"jsonrpc":"2.0","id":%s,"result":${RESULT}}`;
/** The same as three string literals, which go around those two. */
export const ANSWER_PARTS = ANSWER.split("%s").map((part) => JSON.stringify(part));
