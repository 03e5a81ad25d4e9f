import { test } from "vitest";
import { expectEditLoop } from "../support/init.ts";
import { project } from "../support/project.ts";

const MAIN = `
mod word;

/// The text of a top-level value that has no comma in it, which is all that this server needs of JSON.
fn field<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    line.split_once(&format!(r#""{key}":"#))?.1.split([',', '}']).next()
}

fn main() {
    for line in std::io::stdin().lines().map_while(Result::ok) {
        let (Some(id), Some(method)) = (field(&line, "id"), field(&line, "method")) else { continue };
        let outcome = match method.trim_matches('"') {
            "initialize" => r#""result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"words","version":"1"}}"#,
            "tools/list" => r#""result":{"tools":[{"name":"answer","inputSchema":{"type":"object"}}]}"#,
            "tools/call" => r#""result":{"content":[{"type":"text","text":"WORD"}]}"#,
            _ => r#""error":{"code":-32601,"message":"Unknown"}"#,
        };
        println!(r#"{{"jsonrpc":"2.0","id":{id},{}}}"#, outcome.replace("WORD", word::WORD));
    }
}
`;

test("a crate", async () => {
  const file = "src/word.rs";
  const where = project(null, {
    "Cargo.toml": '[package]\nname = "words"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/main.rs": MAIN,
    [file]: 'pub const WORD: &str = "first";\n',
  });
  await expectEditLoop(where, { file, broken: "pub const COUNT: u8 = WORD;", complaint: /E0308.*word\.rs/s });
});
