/** The stateless era's `subscriptions/listen`: every message on it is tagged with the request's id. */
import { asObject, type JsonObject } from "../base/record.ts";
import type { JsonText } from "../jsonrpc/json-text.ts";
import { notification } from "../jsonrpc/message.ts";
import { META } from "./era.ts";

export const ACKNOWLEDGED = "notifications/subscriptions/acknowledged";

/** The filter of a listen, or the granted part of it in an acknowledgement. */
export const filterOf = (message: JsonText): JsonObject => asObject(message.get("params", "notifications"));

export const subscriptionIdOf = (message: JsonText): unknown =>
  asObject(message.get("params", "_meta"))[META.subscriptionId];

export const notificationOn = (listen: JsonText, method: string, params?: object): JsonText =>
  notification(method, { _meta: { [META.subscriptionId]: listen.getExact("id") }, ...params });

export const acknowledgement = (listen: JsonText, granted: JsonObject): JsonText =>
  notificationOn(listen, ACKNOWLEDGED, { notifications: granted });
