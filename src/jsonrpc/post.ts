import type { JsonText } from "./json-text.ts";

export type HeaderMap = Record<string, string | string[] | undefined>;

/** How an HTTP server has begun to answer. Only an error has its `body` here. */
export interface ResponseHead {
  status: number;
  headers: HeaderMap;
  body?: string;
}

/** The HTTP request that brought a client's message. Its answer, and all else that belongs to it, goes back that way. */
export interface Post {
  readonly isOpen: boolean;
  /** Its headers. In front of an HTTP server, only those that it should get. */
  readonly headers: HeaderMap;
  /** Ends it, with nothing if no answer is due. */
  answer(response: JsonText | undefined): void;
  /** Has the client's response take after the server's. */
  mirror(head: ResponseHead): void;
  /** The server has ended its stream early. Ends the client's too if it can resume, and resolves when it has. */
  suspend(retryMs: number): Promise<void> | undefined;
  /** Called when the client cancels by closing it. */
  onCancel?: () => void;
}
