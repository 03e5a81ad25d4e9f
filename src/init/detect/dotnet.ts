import { posix } from "node:path";
import { type Ecosystem, NotRunnable, OUTPUT_FOLDER, pickProgram } from "./detected.ts";
import type { Folder } from "./folder.ts";

export const projectFiles = (folder: Folder) => folder.files(/\.(cs|fs|vb)proj$/, 2);

/** Whether a solution or a project is at the folder's top. */
export const hasDotnetFile = (folder: Folder): boolean => folder.files(/\.(slnx?|(cs|fs|vb)proj)$/).length > 0;

const REFERENCE = /<ProjectReference\b[^>]*?\sInclude\s*=\s*(["'])(.*?)\1/g;
const OWN_FOLDER = /^\$\((MSBuildThisFileDirectory|MSBuildProjectDirectory|ProjectDir)\)/;

/** The project files that a project refers to, relative to its folder. */
export const referencesIn = (project: string): string[] =>
  [...project.replace(/<!--.*?-->/gs, "").matchAll(REFERENCE)]
    .flatMap(([, , paths = ""]) => paths.split(";"))
    .map((path) => path.trim().replace(OWN_FOLDER, "./").replaceAll("\\", "/"))
    .filter((path) => path.endsWith("proj"));

const property = (project: string, name: string) => new RegExp(`<${name}>\\s*([^<$]+?)\\s*<`).exec(project)?.[1];

const isProgram = (project: string) =>
  !project.includes("Microsoft.NET.Test.Sdk") &&
  (/^exe$/i.test(property(project, "OutputType") ?? "") || /Microsoft\.NET\.Sdk\.(Web|Worker)/.test(project));

export const dotnet: Ecosystem = {
  languages: ["dotnet"],
  hasManifest: (folder) => projectFiles(folder).length > 0,
  detect(folder) {
    const programs = projectFiles(folder).filter((path) => isProgram(folder.text(path)));
    const file = pickProgram(folder, programs);
    if (!file) throw new NotRunnable("no .NET project builds a program", "Set its OutputType to Exe");
    const project = folder.text(file);
    const framework = property(project, "TargetFrameworks")?.split(";")[0];
    const frameworkFlags = framework ? ["--framework", framework] : [];
    const dir = posix.dirname(file);
    const referenced = referencesIn(project).map((path) => posix.join(dir, path, ".."));
    const built = [".", ...referenced.filter((path) => path.startsWith(".."))];
    const name = property(project, "AssemblyName") ?? posix.parse(file).name;
    return {
      name,
      language: "dotnet",
      main: dir,
      build: ["dotnet", "build", file, "--nologo", "--output", OUTPUT_FOLDER, ...frameworkFlags],
      // `dotnet run` prints the build's warnings and its launch settings on stdout.
      run: ["dotnet", posix.relative(`/${dir}`, `/${OUTPUT_FOLDER}/${name}.dll`)],
      // The host looks for appsettings.json in the working directory.
      cwd: dir === "." ? undefined : dir,
      ignore: [OUTPUT_FOLDER, ...built.map((path) => posix.join(path, "**/{bin,obj}/**"))],
      summary: `a .NET project, ${file}`,
    };
  },
};
