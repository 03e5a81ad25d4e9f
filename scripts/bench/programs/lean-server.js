// A server that does as little as it can, with as many tools as its argument says.
const LINE = 'const greeting = "The quick brown fox jumps over the lazy dog";\n';
const inputSchema = {
  type: "object",
  properties: { text: { type: "string", description: "What to say" }, length: { type: "number" } },
};
const names = [
  "echo",
  "fill",
  "measure",
  ...Array.from({ length: process.argv[2] - 3 }, (_, index) => `tool_${index}`),
];
const tools = names.map((name) => ({ name, description: "Does what its name says", inputSchema }));
const actions = {
  echo: ({ text }) => text,
  fill: ({ length }) => "".padEnd(length, LINE),
  measure: ({ text }) => String(text.length),
  pid: () => String(process.pid),
};
const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "lean", version: "1" },
  }),
  "tools/list": () => ({ tools }),
  "tools/call": ({ name, arguments: input }) => ({ content: [{ type: "text", text: actions[name](input) }] }),
};

let unfinished = [];
process.stdin.on("data", (chunk) => {
  let start = 0;
  for (let end = chunk.indexOf(10); end >= 0; end = chunk.indexOf(10, start)) {
    const { id, method, params } = JSON.parse(Buffer.concat([...unfinished, chunk.subarray(start, end)]));
    if (id !== undefined)
      process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", id, result: methods[method]?.(params) ?? {} })}\n`);
    unfinished = [];
    start = end + 1;
  }
  unfinished.push(chunk.subarray(start));
});
