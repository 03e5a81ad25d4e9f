import { test } from "vitest";
import { expectEditLoop } from "../support/init.ts";
import { project } from "../support/project.ts";

const MAIN = `package main

import (
	"encoding/json"
	"os"

	"words/internal/word"
)

type object = map[string]any

func main() {
	results := map[string]object{
		"initialize": {
			"protocolVersion": "2025-11-25",
			"capabilities":    object{"tools": object{}},
			"serverInfo":      object{"name": "words", "version": "1"},
		},
		"tools/list": {"tools": []object{{"name": "answer", "inputSchema": object{"type": "object"}}}},
		"tools/call": {"content": []object{{"type": "text", "text": word.Word}}},
	}
	input, output := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var request struct {
			ID     json.RawMessage
			Method string
		}
		if input.Decode(&request) != nil {
			return
		}
		if result, known := results[request.Method]; known {
			output.Encode(object{"jsonrpc": "2.0", "id": request.ID, "result": result})
		} else if request.ID != nil {
			output.Encode(object{"jsonrpc": "2.0", "id": request.ID, "error": object{"code": -32601, "message": "Unknown"}})
		}
	}
}
`;

test("a module with its command under cmd", async () => {
  const file = "internal/word/word.go";
  const where = project(null, {
    "go.mod": "module words\n\ngo 1.18\n",
    "cmd/words/main.go": MAIN,
    [file]: 'package word\n\nconst Word = "first"\n',
  });
  await expectEditLoop(where, { file, broken: "var Count int = Word", complaint: /word\.go:5.*cannot use Word/ });
});
