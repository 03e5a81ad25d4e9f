import { JsonText } from "../../jsonrpc/json-text.ts";
import { isError, type Message, readMessage } from "../../jsonrpc/message.ts";

const SPACE = 0x20;

/** A body as JSON on one line, as stdio and event streams need it. The bytes are changed in place. */
export function jsonIn(bytes: Buffer): JsonText | undefined {
  const json = JsonText.read(bytes);
  for (const lineBreak of json ? [0x0a, 0x0d] : [])
    for (let at = bytes.indexOf(lineBreak); at >= 0; at = bytes.indexOf(lineBreak, at)) bytes[at] = SPACE;
  return json;
}

/** The JSON-RPC messages of a body or an event. */
export function messagesIn(json: JsonText | undefined): Message[] {
  if (json?.firstChar === "[") return json.elements().flatMap((each) => readMessage(each) ?? []);
  const message = json && readMessage(json);
  return message ? [message] : [];
}

/** The JSON-RPC error in a body. A server that refuses a request unread cannot give it the request's id. */
export const errorIn = (text: string): JsonText | undefined =>
  messagesIn(jsonIn(Buffer.from(text))).find(({ kind, json }) => kind === "response" && isError(json))?.json;
