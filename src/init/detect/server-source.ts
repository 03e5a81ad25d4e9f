/** A server's source, as far as patterns can read it: the flags, variables and literals that it names. */
import { posix } from "node:path";
import { captures, type Detected } from "./detected.ts";
import type { Folder } from "./folder.ts";
import { USUAL_OUTPUTS } from "./node-plan.ts";
import { SERVES_HTTP, sourceFiles } from "./transports.ts";

export interface Source {
  file: string;
  text: string;
}

/** These often show commands and addresses that the code does not use. */
const COMMENTS = /^\s*(\/\/|\/?\*|#(?!\[)).*|^\s*""".*?"""|^\s*"""[\s\S]*?"""/gm;

/** `core` is where the program starts, and then what sets up HTTP. `all` has the other files after those. */
export function readSource(
  folder: Folder,
  { language, main, entryFiles }: Detected,
): { core: Source[]; all: Source[] } {
  const isOutput = (file: string) => USUAL_OUTPUTS.includes(file.split("/")[0] ?? "");
  const isMain = ({ file }: Source) => file === main || posix.dirname(file) === main;
  const files =
    entryFiles && folder.mentions(entryFiles, SERVES_HTTP)
      ? entryFiles
      : sourceFiles(folder, language).filter((file) => file === main || !isOutput(file));
  const sources = files.map((file) => ({ file, text: folder.text(file).replace(COMMENTS, "") }));
  const core = new Set([...sources.filter(isMain), ...sources.filter(({ text }) => SERVES_HTTP.test(text))]);
  return { core: [...core], all: [...new Set([...core, ...sources])] };
}

const FLAG_DECLARATIONS = [
  // Commander, Click, argparse, OptionParser, and a comparison with an argument.
  /["'](?:-\w,? )?--([\w-]+)/g,
  // yargs, Go's flag and Cobra.
  /\.(?:option|(?:String|Bool|Int|Uint)\w*)\(\s*(?:&[\w.]+,\s*)?["'](\w[\w-]*)["']/g,
  // clap and Typer.
  /#\[(?:arg|clap)\([^\]]*\blong\b[^\]]*\]\s*(?:pub )?(\w+):|\b(\w+):[^\n:]*\btyper\.Option\(/g,
];
/** A tool's schema has such keys too, so they count only beside a parser of arguments. */
const FLAG_AS_KEY = /\b(\w+): \{\s*(?:type|alias|short|default|desc\w*):/g;

const flagsIn = (text: string) =>
  [...FLAG_DECLARATIONS, ...(/\b(parseArgs|yargs|cleye|meow)\b/.test(text) ? [FLAG_AS_KEY] : [])]
    .flatMap((pattern) => captures(text, pattern))
    .map((name) => name.replaceAll("_", "-"));

/** As a property of `env`, a string, a placeholder, a key of a schema, or a name taken out of `process.env`. */
const VARIABLE = /(?:\benv\.|["']|\$\{\??)([A-Z_]+)\b|\b([A-Z_]+)(?:: z\.|\b(?=[^\n{]*\} = process\.env))/g;

function finder(valuesIn: (text: string) => string[]) {
  return (sources: Source[], wanted = /^/) => {
    for (const source of sources) {
      const value = valuesIn(source.text).find((each) => wanted.test(each));
      if (value) return { ...source, value };
    }
    return undefined;
  };
}

/** Each gives the first `value` that fits, with its source. */
export const findFlag = finder(flagsIn);
export const findVariable = finder((text) => captures(text, VARIABLE));
export const findText = (sources: Source[], pattern: RegExp) =>
  finder((text) => captures(text, new RegExp(pattern, `${pattern.flags}g`)))(sources);
