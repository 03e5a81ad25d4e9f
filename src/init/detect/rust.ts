import { posix } from "node:path";
import picomatch from "picomatch";
import * as v from "valibot";
import { type Ecosystem, NotRunnable, pickProgram } from "./detected.ts";
import { type Folder, lenient } from "./folder.ts";

const paths = lenient(v.array(v.string()));
const CargoToml = v.object({
  package: lenient(v.object({ name: v.string(), "default-run": lenient(v.string()) })),
  bin: lenient(
    v.array(
      v.object({ name: v.string(), path: lenient(v.string()), "required-features": lenient(v.array(v.string())) }),
    ),
  ),
  workspace: lenient(v.object({ members: paths, exclude: paths })),
});

/** Each program of the crate in `dir`, with the words that make Cargo select it. */
function programsOf(folder: Folder, dir: string): [name: string, selection: string[]][] {
  const { package: crate, bin = [] } = folder.toml(`${dir}/Cargo.toml`, CargoToml);
  if (!crate) return [];
  const claimed = bin.map(({ path }) => posix.join(dir, path ?? ""));
  const implied = [posix.join(dir, "src/main.rs"), ...folder.files(/\.rs$/, 1, `${dir}/src/bin`)]
    .filter((file) => folder.has(file) && !claimed.includes(file))
    .flatMap((file) =>
      /(^|\/)src\/main\.rs$/.test(file) ? crate.name : (/src\/bin\/([^/]+?)(?:\/main)?\.rs$/.exec(file)?.[1] ?? []),
    );
  const names = crate["default-run"] ? [crate["default-run"]] : [...bin.map(({ name }) => name), ...implied];
  return names.map((name) => {
    const features = bin.find((target) => target.name === name)?.["required-features"] ?? [];
    const member = dir === "." ? [] : ["--package", crate.name];
    return [name, [...member, "--bin", name, ...features.flatMap((feature) => ["--features", feature])]];
  });
}

export const rust: Ecosystem = {
  languages: ["rust"],
  hasManifest: (folder) => folder.has("Cargo.toml"),
  detect(folder) {
    const manifest = folder.toml("Cargo.toml", CargoToml);
    const matcher = (globs: string[] = []) => picomatch(globs.map((glob) => posix.join(glob, ".").replace(/\/$/, "")));
    const [isMember, isExcluded] = [matcher(manifest.workspace?.members), matcher(manifest.workspace?.exclude)];
    const members = folder
      .files(/^Cargo\.toml$/, 5)
      .map(posix.dirname)
      .filter((dir) => dir !== "." && isMember(dir) && !isExcluded(dir));
    const programs = new Map([".", ...members].flatMap((dir) => programsOf(folder, dir)));
    const name = pickProgram(folder, [...programs.keys()], manifest.package?.name);
    const selection = programs.get(name ?? "");
    if (!selection) throw new NotRunnable(folder, "no Cargo.toml with a binary was found", "Add src/main.rs");
    return {
      name: selection[0] === "--package" ? selection[1] : manifest.package?.name,
      language: "rust",
      build: ["cargo", "build", "--quiet", ...selection],
      // Only Cargo knows where its settings put the binary, and it leaves stdout to the program.
      run: ["cargo", "run", "--quiet", ...selection],
      watch: [],
      ignore: ["target"],
      summary: `a Rust project with the binary ${name}`,
    };
  },
};
