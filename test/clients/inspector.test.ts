import { expect, test } from "vitest";
import { COMMAND } from "../support/command.ts";
import { BROKEN } from "../support/project.ts";
import { greeter } from "./greeter.ts";
import { startListening } from "./listening.ts";

test.each([
  ["handshake", "legacy"],
  ["http", "legacy"],
  ["both", "modern"],
])("with the printed URL, the Inspector follows the edits of the %s server as a %s client", async (server, era) => {
  const where = greeter(server);
  await startListening(where, (flags) => where.write("../entry.json", where.execute([...COMMAND, "init", ...flags])));
  const inspector = ["mcp-inspector", "--cli", "--config", "../entry.json", "--server", "greeter"];
  const ask = (...flags) => where.execute([...inspector, "--protocol-era", era, "--method", ...flags]);
  const call = (tool) => ask("tools/call", "--tool-name", tool, "--tool-arg", "name=Ada");
  expect(call("greet")).toContain("Hello, Ada");

  where.edit(BROKEN);
  expect(() => call("greet")).toThrow(expect.objectContaining({ stdout: expect.stringContaining("SyntaxError") }));

  where.saveTools({ greet: ["Howdy", "name"], farewell: ["Goodbye", "name"] });
  expect(call("greet")).toContain("Howdy, Ada");
  expect(JSON.parse(ask("tools/list")).tools.map(({ name }) => name)).toContain("farewell");
});
