import { posix } from "node:path";
import type { JsonObject } from "../../base/record.ts";
import { PORT_MARK } from "../../config/plan.ts";
import { namedStrings, table } from "../files.ts";
import { captures, type Ecosystem, type Found, HTTP_WORDS, NotRunnable, pickProgram, WINDOWS } from "./detected.ts";
import type { Folder } from "./folder.ts";
import { publishedArguments } from "./server-json.ts";
import { SERVES_HTTP, speaksOnlyHttp } from "./transports.ts";

const USUAL_FILES = ["server.py", "main.py", "app.py", "src/server.py", "src/main.py"];
const VENVS = [".venv", "venv", "env"].map((name) => `${name}/${WINDOWS ? "Scripts/python.exe" : "bin/python"}`);

function interpreter(folder: Folder, { project, tool }: JsonObject): { python: string[]; name: string } {
  const uv = { python: ["uv", "run", "python"], name: "uv" };
  const venv = folder.first(VENVS);
  const wantsUv = table(tool).uv || (project && folder.nearest(["uv.lock"]));
  if (wantsUv && (!venv || folder.onPath("uv"))) return uv;
  if (venv) return { python: [`./${venv}`], name: `the environment in ${venv.split("/")[0]}` };
  if (table(tool).poetry || folder.has("poetry.lock")) return { python: ["poetry", "run", "python"], name: "Poetry" };
  if (project && folder.onPath("uv")) return uv;
  const system = WINDOWS ? "python" : "python3";
  return { python: [system], name: system };
}

/** Imports from the project's own source: an installed copy may be missing, and is stale unless it is editable. */
function callArguments(root: string, module: string, callable: string, input = ""): string[] {
  const path = root === "." ? "" : `sys.path.insert(0, '${root}'); `;
  return ["-c", `import sys; ${path}from ${module} import ${callable.split(".")[0]}; sys.exit(${callable}(${input}))`];
}

const ASGI_APP = /^(\w+)\s*(?::[^=\n]+)?=\s*(?:FastAPI|Starlette|\w+\.(?:streamable_http|http|sse)_app)\(/gm;

function argumentsFor(folder: Folder, file: string): string[] {
  const root = file.startsWith("src/") ? "src" : ".";
  const module = posix.relative(root, file).slice(0, -".py".length).replaceAll("/", ".");
  const text = folder.text(file);
  const isHttp = folder.transport === "http";
  // A file written for uvicorn defines an app and never starts it. The last one holds any others.
  const app = captures(text, ASGI_APP).at(-1);
  if (isHttp && app && !/\buvicorn\.\w+\(/.test(text)) {
    return ["-m", "uvicorn", `${module}:${app}`, ...(root === "." ? [] : ["--app-dir", root]), "--port", PORT_MARK];
  }
  // So does a file written for `mcp run` with a server, whose `run()` takes either transport.
  const server = /^(\w+)\s*(?::[^=\n]+)?=\s*(?:FastMCP|MCPServer)\(/m.exec(text)?.[1];
  const startsItself = new RegExp(`\\b${server}\\.run`).test(text);
  const isForHttp = !folder.transport && speaksOnlyHttp(folder, { language: "python", entryFiles: [file] });
  const isLeftToUs = isHttp ? !SERVES_HTTP.test(text) : !startsItself && !isForHttp;
  if (server && isLeftToUs) {
    const path = JSON.stringify(file);
    const input = isHttp ? "transport='streamable-http'" : "";
    return module.includes(".") || /^\w+$/.test(module)
      ? callArguments(root, module, `${server}.run`, input)
      : ["-c", `import runpy; runpy.run_path(${path})['${server}'].run(${input})`];
  }
  // Relative imports work only in a module that is run by its name.
  if (!module.includes(".")) return [file];
  if (root === ".") return ["-m", module];
  return ["-c", `import runpy, sys; sys.path.insert(0, 'src'); runpy.run_module('${module}', run_name='__main__')`];
}

/** As Click, Typer and argparse declare one: by its name, or else by its function's. */
const SUBCOMMAND = /(?:\.command|\.add_parser)\(\s*(?:name\s*=\s*)?["']([\w-]+)["']|\.command\b.*?\bdef (\w+)/gs;

/** The subcommand that is named for the server. A program's only command is the program itself, unless in argparse. */
function subcommandIn(folder: Folder, text: string): string[] {
  const names = [...text.matchAll(SUBCOMMAND)].map(([, name, callable = ""]) => name ?? callable.replaceAll("_", "-"));
  const words = folder.transport === "http" ? [...HTTP_WORDS, "mcp", "serve"] : ["(mcp|stdio)"];
  const named = words.flatMap((word) => {
    const pattern = new RegExp(`^((start|run|serve)-)?${word}(-server?|-${folder.transport ?? "stdio"})?$`);
    return names.filter((name) => pattern.test(name));
  });
  return names.length > 1 || text.includes(".add_parser(") ? named.slice(0, 1) : [];
}

/** Whether `file` is the placeholder program that `uv init` writes. */
const isPlaceholder = (folder: Folder, file: string) => /print\("Hello from /.test(folder.text(file));

function serverFile(folder: Folder): string | undefined {
  const named = namedStrings(folder.data("fastmcp.json"), "source").path;
  if (named && folder.has(named)) return posix.normalize(named);
  const usual = USUAL_FILES.filter((file) => folder.has(file));
  // A folder with a manifest of its own is another project.
  const inPackages = [".", "src"]
    .flatMap((root) => folder.files(/^(__main__|server)\.py$/, 1, root))
    .filter((file) => usual.includes(file) || !folder.has(posix.join(file, "../pyproject.toml")));
  const topLevel = folder.files(/^(?!test_|setup\.|conftest\.).*\.py$/);
  const importsMcp = (file: string) => /^\s*(from|import) (fast)?mcp\b/m.test(folder.text(file));
  const inPackage = () => {
    const dir = pickProgram(folder, [...new Set(inPackages.filter(importsMcp).map(posix.dirname))]);
    return dir && folder.first([`${dir}/__main__.py`, `${dir}/server.py`]);
  };
  return (
    usual.find(importsMcp) ??
    inPackage() ??
    inPackages.find((file) => file.endsWith("/__main__.py")) ??
    pickProgram(folder, topLevel.filter(importsMcp)) ??
    usual.find((file) => !isPlaceholder(folder, file))
  );
}

export const python: Ecosystem = {
  languages: ["python"],
  hasManifest: (folder) => Boolean(folder.first(["pyproject.toml", "requirements.txt", "setup.py", "fastmcp.json"])),
  hasScript: (folder) => folder.files(/\.py$/, 1).length > 0,
  detect(folder) {
    const manifest = folder.data("pyproject.toml");
    const project = { ...table(manifest, "tool", "poetry"), ...table(manifest, "project") };
    const packageName = namedStrings(project).name;
    const { python, name } = interpreter(folder, manifest);
    // Installing belongs to the build, whose time limit allows for it.
    const sync = name === "uv" ? ["uv", "sync", "--inexact"] : undefined;
    const found = (start: string, run: string[], build: string[] | undefined, runner = name): Found => ({
      name: packageName,
      language: "python",
      build,
      run,
      ignore: ["build", "**/*.egg-info"],
      summary: `a Python project that starts at ${start}, run by ${runner}`,
    });

    const programs = namedStrings(project, "scripts");
    const program = pickProgram(folder, Object.keys(programs), packageName);
    const [, module, callable] = /^\s*([^\s:]+)\s*:\s*([^\s[]+)/.exec(programs[program ?? ""] ?? "") ?? [];
    const hasPlaceholder = isPlaceholder(folder, `src/${module}/__init__.py`);
    if (program && module && callable && !(hasPlaceholder && serverFile(folder))) {
      const installed = name === "uv" && (table(manifest, "tool", "uv").package ?? manifest["build-system"]);
      const top = `src/${module.split(".")[0]}`;
      const root = folder.first([top, `${top}.py`]) ? "src" : ".";
      const run = installed ? ["uv", "run", program] : [...python, ...callArguments(root, module, callable)];
      const path = posix.join(root, module.replaceAll(".", "/"));
      const published = publishedArguments(folder, packageName);
      const main = folder.first([`${path}.py`]) ?? `${path}/__init__.py`;
      const args = published.length > 0 ? published : subcommandIn(folder, folder.text(main));
      return { ...found(`${module}:${callable}`, [...run, ...args], sync), main };
    }

    const file = serverFile(folder);
    if (!file) {
      throw new NotRunnable(
        "it has no server.py, and no file that imports mcp",
        "Add the server to [project.scripts] in pyproject.toml",
      );
    }
    if (/^# \/\/\/ script\s*$/m.test(folder.text(file)) && folder.onPath("uv")) {
      return { ...found(file, ["uv", "run", "--script", file], undefined, "uv"), main: file };
    }
    const args = argumentsFor(folder, file);
    // Only a script's own file decides its transport. A server whose `run()` we call uses the transport that we name.
    const entryFiles = args[0] === file ? [file] : args[1]?.includes(".run()") ? [] : undefined;
    return { ...found(file, [...python, ...args], sync), main: file, entryFiles };
  },
};
