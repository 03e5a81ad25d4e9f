import { expect } from "vitest";
import { run, start } from "./command.ts";
import { rawClient } from "./raw-client.ts";

/** Runs `init --yes`, and then `dev` with a client. */
export async function initAndDev(where) {
  const initialised = await run(["init", "--yes"], where);
  expect(initialised.code, initialised.stderr).toBe(0);
  return rawClient(start(["dev"], where)).initialize();
}
