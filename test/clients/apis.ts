// The model APIs that the clients speak. For each: its path, the tools that a request offers, the result that it
// carries for a call, and the events that answer it. A reply is `{ text }` or `{ id, name, namespace, input }`.

const typed = (type, fields = {}) => ({ type, ...fields });

export const anthropic = {
  path: /\/messages$/,
  tools: ({ tools = [] }) => tools,
  result: ({ messages }, id) => messages.flatMap(({ content }) => content).find((part) => part.tool_use_id === id),
  events({ text, id, name, input }) {
    const usage = { input_tokens: 1, output_tokens: 1 };
    const [content_block, delta] = name
      ? [typed("tool_use", { id, name, input: {} }), typed("input_json_delta", { partial_json: JSON.stringify(input) })]
      : [typed("text", { text: "" }), typed("text_delta", { text })];
    return [
      typed("message_start", { message: typed("message", { id: `msg_${id}`, role: "assistant", content: [], usage }) }),
      typed("content_block_start", { index: 0, content_block }),
      typed("content_block_delta", { index: 0, delta }),
      typed("content_block_stop", { index: 0 }),
      typed("message_delta", { delta: { stop_reason: name ? "tool_use" : "end_turn" }, usage }),
      typed("message_stop"),
    ];
  },
};

export const openAiResponses = {
  path: /\/responses$/,
  tools: ({ tools = [] }) => tools.flatMap((tool) => tool.tools ?? tool),
  result: ({ input }, id) => input.find((item) => item.call_id === id && "output" in item)?.output,
  events({ text, id, name, namespace, input }) {
    const item = name
      ? typed("function_call", { call_id: id, name, namespace, arguments: JSON.stringify(input) })
      : typed("message", { role: "assistant", content: [typed("output_text", { text })] });
    return [typed("response.output_item.done", { item }), typed("response.completed", { response: { id } })];
  },
};

export const openAiChat = {
  path: /\/chat\/completions$/,
  tools: ({ tools = [] }) => tools.map((tool) => tool[tool.type]),
  result: ({ messages }, id) => messages.find(({ tool_call_id }) => tool_call_id === id)?.content,
  events({ text, id, name, input }) {
    const call = typed("function", { index: 0, id, function: { name, arguments: JSON.stringify(input) } });
    const delta = { role: "assistant", ...(name ? { tool_calls: [call] } : { content: text }) };
    const choices = [{ delta }, { delta: {}, finish_reason: name ? "tool_calls" : "stop" }];
    return choices.map((choice) => ({ id, object: "chat.completion.chunk", choices: [{ index: 0, ...choice }] }));
  },
  last: "data: [DONE]\n\n",
};

export const gemini = {
  path: /:streamGenerateContent$/,
  tools: ({ tools = [] }) => tools.flatMap(({ functionDeclarations = [] }) => functionDeclarations),
  result: ({ contents }) => contents.flatMap(({ parts }) => parts).findLast((part) => part.functionResponse),
  events({ text, id, name, input }) {
    const parts = [name ? { functionCall: { id, name, args: input } } : { text }];
    return [{ candidates: [{ content: { role: "model", parts }, finishReason: "STOP" }] }];
  },
};
