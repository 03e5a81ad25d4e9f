import { test } from "vitest";
import { expectEditLoop } from "../support/init.ts";
import { project } from "../support/project.ts";

const PROGRAM = `require "json"
require "word"

RESULTS = {
  "initialize" => { protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo: { name: "words", version: "1" } },
  "tools/list" => { tools: [{ name: "answer", inputSchema: { type: "object" } }] },
  "tools/call" => { content: [{ type: "text", text: WORD }] },
}
$stdout.sync = true
$stdin.each_line do |line|
  id, method = JSON.parse(line).values_at("id", "method")
  next if id.nil?
  reply = RESULTS[method] ? { result: RESULTS[method] } : { error: { code: -32601, message: "Unknown" } }
  puts JSON.generate({ jsonrpc: "2.0", id: id, **reply })
end
`;

test.each(["lib/word.rb", "exe/words"])("a Ruby gem under Bundler follows the edits of %s", async (file) => {
  const word = 'WORD = "first"\n';
  const inProgram = file === "exe/words";
  const where = project(null, {
    Gemfile: "",
    "exe/words": (inProgram ? word : "") + PROGRAM,
    "lib/word.rb": inProgram ? "" : word,
  });
  await expectEditLoop(where, { file, broken: "def (", complaint: /syntax error/i });
});
