import { join, posix } from "node:path";
import { textAt } from "../files.ts";
import { type Ecosystem, NotRunnable, pickProgram } from "./detected.ts";

export const ruby: Ecosystem = {
  languages: ["ruby"],
  hasManifest: (folder) => folder.files(/^Gemfile$|\.gemspec$/).length > 0,
  hasScript: (folder) => folder.files(/\.rb$/).length > 0,
  detect(folder) {
    const programs = ["exe", "bin"].flatMap((dir) => folder.files(/^[^.]+(\.rb)?$/, 0, dir));
    const scripts = [...folder.files(/\.rb$/), ...programs];
    const having = (pattern: RegExp) =>
      pickProgram(scripts.filter((file) => pattern.test(textAt(join(folder.dir, file)))));
    const own = having(/\bStdioTransport\.new/) ?? having(/\b(MCP|FastMcp)::Server\.new/);
    const name = folder.files(/\.gemspec$/).map((file) => posix.parse(file).name)[0];
    // A gem's program mostly leaves the work to lib/. Its bin/ has tools for development too.
    const file = own ?? pickProgram(programs.filter((path) => path.startsWith("exe/") || path === `bin/${name}`));
    if (!file) throw new NotRunnable("no Ruby script starts an MCP server", "Add one at the top or in exe/");
    const bundler = folder.has("Gemfile") ? ["bundle", "exec"] : [];
    return {
      name,
      language: "ruby",
      run: [...bundler, "ruby", ...(folder.has("lib") ? ["-Ilib"] : []), file],
      entryFiles: own ? [own] : undefined,
      summary: `a Ruby project that starts at ${file}`,
    };
  },
};
