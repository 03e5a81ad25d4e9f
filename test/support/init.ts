import { expect } from "vitest";
import { run, startProcess, textOf } from "./command.ts";
import { rawClient } from "./raw-client.ts";

/**
 * Runs `init`, starts the entry that it prints from another folder, and then edits, breaks and mends `file`.
 * The server's `answer` tool gives the word "first" that is in that file.
 */
export async function expectEditLoop(where, { file, broken, complaint, args: input = undefined }) {
  const initialised = await run(["init", "--yes"], where);
  expect(initialised.code, initialised.stderr).toBe(0);
  const { command, args } = Object.values(initialised.json.mcpServers)[0];
  const client = await rawClient(startProcess([command, ...args], { ...where, dir: where.path("..") })).initialize();
  expect(await client.text("answer", input), client.stderr).toBe("first");

  const original = where.read(file);
  where.write(file, original.replace("first", "later"));
  expect(await client.text("answer", input), client.stderr).toBe("later");

  where.write(file, `${original}\n${broken}\n`);
  const failed = await client.call("answer", input);
  expect(failed.isError, client.stderr).toBe(true);
  expect(textOf(failed)).toMatch(complaint);

  where.write(file, original.replace("first", "fixed"));
  expect(await client.text("answer", input), client.stderr).toBe("fixed");
  return client;
}
