import { JsonText } from "../../jsonrpc/json-text.ts";
import { isError, type Message, readMessage } from "../../jsonrpc/message.ts";

/** The JSON-RPC messages of a body or an event, each on one line. */
export function messagesIn(text: string): Message[] {
  const json = JsonText.read(Buffer.from(text.replace(/[\r\n]/g, " ")));
  if (!json) return [];
  return (json.firstChar === "[" ? json.elements() : [json]).flatMap((each) => readMessage(each) ?? []);
}

/** The JSON-RPC error in a body. A server that refuses a request unread cannot give it the request's id. */
export const errorIn = (text: string): JsonText | undefined =>
  messagesIn(text).find(({ kind, json }) => kind === "response" && isError(json))?.json;
