import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { generateReference, referencePath } from "../scripts/write-reference.ts";
import { readArguments } from "../src/cli/arguments.ts";
import { allCommands } from "../src/cli/command-tree.ts";
import { root } from "../src/cli/root.ts";
import { COMMAND, run } from "./support/command.ts";
import { project } from "./support/project.ts";

const has = (program) => !spawnSync(program, ["--version"]).error;

/** What each shell offers for the last word of `line`, given the script. */
const OFFERS = {
  bash: (script, line) => [
    "-c",
    `source ${script}; COMP_WORDS=(${line}${line.endsWith(" ") ? '""' : ""}); COMP_CWORD=$((\${#COMP_WORDS[@]} - 1)); _reloaderoo; printf '%s\\n' "\${COMPREPLY[@]}"`,
  ],
  zsh: (script, line) => [
    "-fc",
    `autoload -U compinit; compinit -uD; source ${script}; words=(${line}${line.endsWith(" ") ? '""' : ""}); CURRENT=$#words
     compadd() { shift; print -l -- \${(M)@:#$words[CURRENT]*} }; _files() { : }; $_comps[reloaderoo]`,
  ],
  fish: (script, line) => ["--no-config", "-c", `source ${script}; complete -C '${line}' | cut -f1`],
};

describe.each(Object.keys(OFFERS))("%s", (shell) => {
  test.runIf(has(shell))("completes commands, flags and their values, and nothing of ours after --", async () => {
    const where = project(null, { script: (await run(["completion", shell])).stdout });
    const offers = (line) =>
      execFileSync(shell, OFFERS[shell]("./script", `reloaderoo ${line}`), { cwd: where.dir, encoding: "utf8" })
        .split("\n")
        .filter(Boolean)
        .sort();
    expect(offers("insp")).toEqual(["inspect"]);
    expect(offers("inspect list-t")).toEqual(["list-templates", "list-tools"]);
    expect(offers("inspect call-tool add --par")).toEqual(["--params"]);
    expect(offers("--no-aut")).toEqual(["--no-auto-restart"]);
    expect(offers("dev --era ")).toEqual(["auto", "handshake", "stateless"]);
    expect(offers("proxy -- node --wat")).toEqual([]);
  });
});

test.runIf(process.platform === "linux" && has("script"))(
  "help is coloured on a terminal, unless NO_COLOR is set",
  () => {
    const line = [...COMMAND, "--help"].map((word) => `'${word}'`).join(" ");
    const help = (NO_COLOR) =>
      execFileSync("script", ["-qec", line, "/dev/null"], {
        env: { PATH: process.env.PATH, TERM: "xterm", NO_COLOR },
        encoding: "utf8",
      });
    expect(help("")).toContain("\u001b[");
    expect(help("true")).not.toContain("\u001b[");
  },
);

test("every command has examples, and their flags exist", async () => {
  for (const { path, command } of await allCommands(root)) {
    expect(command.examples.length, path.join(" ")).toBeGreaterThan(0);
    const start = `reloaderoo ${path.join(" ")} `;
    for (const example of command.examples.filter((each) => command.run && each.startsWith(start))) {
      const words = example
        .slice(start.length)
        .split(/ [>|#] /)[0]
        .match(/"[^"]*"|'[^']*'|\S+/g);
      await readArguments(
        words.map((word) => word.replace(/^(["'])(.*)\1$/, "$2")),
        command,
        example,
      );
    }
  }
});

test("the reference page is current (npm run generate)", async () => {
  const words = (text) => text.replace(/-{3,}/g, "").replace(/\s+/g, " ");
  expect(words(readFileSync(referencePath, "utf8"))).toBe(words(await generateReference()));
});
