import { posix } from "node:path";
import { parseArgsStringToArgv } from "string-argv";
import {
  captures,
  type Ecosystem,
  HTTP_WORDS,
  NotRunnable,
  OUTPUT_FOLDER,
  pickProgram,
  shortName,
  WINDOWS,
} from "./detected.ts";

const ARTEFACT = `${OUTPUT_FOLDER}/server${WINDOWS ? ".exe" : ""}`;
const SOURCE = /(?<!_test)\.go$/;

/** As Cobra and urfave/cli declare one. */
const SUBCOMMAND = /(?:\bUse:|\bcli\.Command\{[\s{]*Name:)\s*"([\w-]+)/g;

const isProgram = (text: string) =>
  /^package main\b/m.test(text) && /^func main\(/m.test(text) && !/^\/\/go:build ignore\b/m.test(text);

/** Files that `//go:embed` compiles into the program are source too. */
const embedded = (file: string, text: string): string[] =>
  [...text.matchAll(/^\s*\/\/go:embed (.+)$/gm)]
    .flatMap(([, patterns = ""]) => parseArgsStringToArgv(patterns))
    .map((pattern) => posix.join(posix.dirname(file), pattern.replace(/^all:/, "")))
    .map((path) => path.replace(/\/\*$/, ""));

export const go: Ecosystem = {
  languages: ["golang"],
  hasManifest: (folder) => folder.has("go.mod"),
  hasScript: (folder) => folder.has("main.go"),
  detect(folder) {
    const sources = folder.files(SOURCE, 6);
    const programs = sources.filter((file) => isProgram(folder.text(file))).map(posix.dirname);
    const main = programs.includes(".") ? "." : pickProgram(folder, [...new Set(programs)]);
    if (!main) throw new NotRunnable("no Go package has a main function", "Add one");
    if (!folder.nearest(["go.mod"])) throw new NotRunnable("it has no go.mod", "Run `go mod init`");
    const target = main === "." ? main : `./${main}`;
    // A program that has a subcommand for a transport mostly prints its usage without it.
    const subcommands = folder.files(SOURCE, 0, main).flatMap((file) => captures(folder.text(file), SUBCOMMAND));
    const wanted = folder.transport === "http" ? [...HTTP_WORDS, "serve"] : ["stdio"];
    const subcommand = wanted.find((name) => subcommands.includes(name));
    const module = /^module\s+"?([^\s"]+)/m.exec(folder.text("go.mod"))?.[1];
    return {
      name: shortName(module?.replace(/\/v\d+$/, "")),
      language: "golang",
      build: ["go", "build", "-o", ARTEFACT, target],
      run: [`./${ARTEFACT}`, ...(subcommand ? [subcommand] : [])],
      main,
      watch: sources.flatMap((file) => embedded(file, folder.text(file))),
      ignore: [OUTPUT_FOLDER],
      summary: `a Go module with its main package in ${main === "." ? "the top folder" : main}`,
    };
  },
};
