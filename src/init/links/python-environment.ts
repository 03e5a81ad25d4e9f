import { existsSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { attempt } from "../../base/attempt.ts";
import { entriesOf, isWithin } from "../../base/folders.ts";
import { type Command, findProgram } from "../../child/command.ts";
import { foldersAt, foldersMatching, table, textAt } from "../files.ts";

const INTERPRETER = /^(python|pypy)[\d.]*w?(\.exe)?$/i;
const RUNNER = /^(uv|poetry|pdm|hatch|pipenv)(\.exe)?$/i;
const SITE_FOLDERS = ["lib/{python,pypy}*/site-packages", "local/lib/python*/dist-packages", "Lib/site-packages"];

const isVenv = (dir: string) => existsSync(join(dir, "pyvenv.cfg"));

/** The folder of the Python environment that the server runs in. Undefined for a server in another language. */
export function environmentOf(server: Command, workspaceRoot: () => string | undefined): string | undefined {
  const { program, args, cwd, env } = server;
  const isRunner = RUNNER.test(basename(program));
  const file = isRunner ? null : findProgram(server);
  if (file) {
    const bin = dirname(file);
    const prefix = /^(bin|Scripts)$/.test(basename(bin)) ? dirname(bin) : bin;
    if (INTERPRETER.test(basename(file)) || isVenv(prefix)) return prefix;
  }
  const hasManifest = ["pyproject.toml", "requirements.txt", "setup.py"].some((name) => existsSync(join(cwd, name)));
  if (!isRunner && !hasManifest && !args.some((word) => word.endsWith(".py"))) return undefined;
  const uv = resolve(workspaceRoot() ?? cwd, env.UV_PROJECT_ENVIRONMENT || ".venv");
  return foldersAt(cwd, [uv, ".venv", "venv", "env", env.VIRTUAL_ENV]).find(isVenv);
}

function editableProject(directUrl: string): string | undefined {
  const record = table(JSON.parse(textAt(directUrl) || "{}"));
  return table(record, "dir_info").editable ? fileURLToPath(String(record.url)) : undefined;
}

/** A .pth file lists folders for the import path. setuptools may write a finder instead, which maps names to paths. */
function importPaths(file: string): string[] {
  if (file.endsWith(".pth")) return textAt(file).match(/^(?!#|import\s).*\S/gm) ?? [];
  const mapping = /^MAPPING\b.*?=(.*)/m.exec(textAt(file))?.[1] ?? "";
  return [...mapping.matchAll(/:\s*(["'])(.*?)\1/g)].map(([, , path = ""]) => {
    const unescaped = path.replaceAll("\\\\", "\\");
    return existsSync(`${unescaped}.py`) ? dirname(unescaped) : unescaped;
  });
}

function editablesIn(site: string): string[] {
  const named = (pattern: RegExp) =>
    entriesOf(site).flatMap(({ name }) => (pattern.test(name) ? [join(site, name)] : []));
  const projects = foldersAt(
    site,
    named(/\.dist-info$/).map((dir) => attempt(() => editableProject(join(dir, "direct_url.json")))),
  );
  const paths = foldersAt(site, named(/\.pth$|^__editable__.*\.py$/).flatMap(importPaths));
  const isInstalled = (path: string) => /[\\/](site|dist)-packages([\\/]|$)/.test(path);
  return [...projects, ...paths.filter((path) => !isInstalled(path) && !projects.some((dir) => isWithin(dir, path)))];
}

/** The folders that an environment imports from in place. */
export const editableInstalls = (environment: string): string[] =>
  SITE_FOLDERS.flatMap((glob) => foldersMatching(environment, glob)).flatMap(editablesIn);
