import { posix } from "node:path";
import { type Ecosystem, NotRunnable, OUTPUT_FOLDER, pickProgram } from "./detected.ts";
import type { Folder } from "./folder.ts";

export const projectFiles = (folder: Folder) => folder.files(/\.(cs|fs|vb)proj$/, 2);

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
    if (!file) throw new NotRunnable(folder, "no .NET project builds a program", "Set its OutputType to Exe");
    const project = folder.text(file);
    const framework = property(project, "TargetFrameworks")?.split(";")[0];
    const frameworkFlags = framework ? ["--framework", framework] : [];
    const outside = [...project.matchAll(/<ProjectReference\s+Include="([^"]+)"/g)]
      .map(([, path = ""]) => posix.join(posix.dirname(file), path.replaceAll("\\", "/"), ".."))
      .filter((path) => path.startsWith(".."));
    const name = property(project, "AssemblyName") ?? posix.parse(file).name;
    const dir = posix.dirname(file);
    return {
      name,
      language: "dotnet",
      build: ["dotnet", "build", file, "--nologo", "--output", OUTPUT_FOLDER, ...frameworkFlags],
      // `dotnet run` prints the build's warnings and its launch settings on stdout.
      run: ["dotnet", posix.relative(`/${dir}`, `/${OUTPUT_FOLDER}/${name}.dll`)],
      // The host looks for appsettings.json in the working directory.
      cwd: dir === "." ? undefined : dir,
      watch: [],
      ignore: [OUTPUT_FOLDER, ...[".", ...outside].map((path) => posix.join(path, "**/{bin,obj}/**"))],
      summary: `a .NET project, ${file}`,
    };
  },
};
