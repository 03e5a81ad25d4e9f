import { join, posix } from "node:path";
import { PORT_MARK } from "../../config/plan.ts";
import { textAt } from "../files.ts";
import { type Ecosystem, NotRunnable, pickProgram } from "./detected.ts";
import { speaksOnlyHttp } from "./transports.ts";

export const ruby: Ecosystem = {
  languages: ["ruby"],
  hasManifest: (folder) => folder.files(/^Gemfile$|\.gemspec$/).length > 0,
  hasScript: (folder) => folder.files(/\.rb$/).length > 0,
  detect(folder) {
    const programs = ["exe", "bin"].flatMap((dir) => folder.files(/^[^.]+(\.rb)?$/, 0, dir));
    const scripts = [...folder.files(/\.rb$/), ...programs];
    const having = (pattern: RegExp) =>
      pickProgram(
        folder,
        scripts.filter((file) => pattern.test(textAt(join(folder.dir, file)))),
      );
    const isHttp = folder.transport === "http";
    const own =
      having(isHttp ? /\bStreamableHTTPTransport\.new/ : /\bStdioTransport\.new/) ??
      having(/\b(MCP|FastMcp)::Server\.new/);
    const name = folder.files(/\.gemspec$/).map((file) => posix.parse(file).name)[0];
    // A gem's program mostly leaves the work to lib/. Its bin/ has tools for development too.
    const file =
      own ??
      pickProgram(
        folder,
        programs.filter((path) => path.startsWith("exe/") || path === `bin/${name}`),
      );
    const bundler = folder.has("Gemfile") ? ["bundle", "exec"] : [];
    if (folder.has("config.ru") && (isHttp || (!file && speaksOnlyHttp(folder, { language: "ruby" })))) {
      const server = /["']puma["']/.test(folder.text("Gemfile"))
        ? ["puma", "--bind", `tcp://127.0.0.1:${PORT_MARK}`]
        : ["rackup", "--port", PORT_MARK];
      return {
        name,
        language: "ruby",
        run: [...bundler, ...server],
        summary: "a Ruby project that starts at config.ru",
      };
    }
    if (!file) throw new NotRunnable("no Ruby script starts an MCP server", "Add one at the top or in exe/");
    return {
      name,
      language: "ruby",
      run: [...bundler, "ruby", ...(folder.has("lib") ? ["-Ilib"] : []), file],
      main: file,
      entryFiles: own ? [own] : undefined,
      summary: `a Ruby project that starts at ${file}`,
    };
  },
};
