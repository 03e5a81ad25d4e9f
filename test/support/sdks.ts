import { expect } from "vitest";
import { run, textOf } from "./command.ts";

/** The server has the tool `answer` and the prompt `greet`, which take no argument and give "first". */
export async function expectInspectWithoutArguments(where, server) {
  const inspect = async (...args) => {
    const result = await run(["inspect", ...args, "--", ...server], where);
    expect(result.code, result.stderr).toBe(0);
    return result.json;
  };
  expect((await inspect("list-tools")).tools.map(({ name }) => name)).toEqual(["answer"]);
  expect(textOf(await inspect("call-tool", "answer"))).toBe("first");
  expect((await inspect("get-prompt", "greet")).messages[0].content.text).toBe("first");
}
