import * as v from "valibot";
import { isObject, type JsonObject } from "./record.ts";

/** Any object, taken as it is. Valibot's own would accept an array and drop a key such as `constructor`. */
export const anyObject: v.GenericSchema<JsonObject> = v.custom<JsonObject>(isObject, "an object");
