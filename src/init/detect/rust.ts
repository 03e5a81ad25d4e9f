import { posix } from "node:path";
import picomatch from "picomatch";
import { asArray } from "../../base/record.ts";
import { namedStrings, stringsIn, table } from "../files.ts";
import { type Ecosystem, NotRunnable, pickProgram } from "./detected.ts";
import type { Folder } from "./folder.ts";

/** Each program of the crate in `dir`, with the words that make Cargo select it. */
function programsOf(folder: Folder, dir: string): [name: string, selection: string[]][] {
  const manifest = folder.data(`${dir}/Cargo.toml`);
  const { name: crate, "default-run": preferred } = namedStrings(manifest, "package");
  if (!crate) return [];
  const bin = asArray(manifest.bin).map((target) => table(target));
  const claimed = stringsIn(bin.map(({ path }) => path)).map((path) => posix.join(dir, path));
  const implied = [posix.join(dir, "src/main.rs"), ...folder.files(/\.rs$/, 1, `${dir}/src/bin`)]
    .filter((file) => folder.has(file) && !claimed.includes(file))
    .flatMap((file) =>
      /(^|\/)src\/main\.rs$/.test(file) ? crate : (/src\/bin\/([^/]+?)(?:\/main)?\.rs$/.exec(file)?.[1] ?? []),
    );
  const names = preferred ? [preferred] : [...stringsIn(bin.map(({ name }) => name)), ...implied];
  return names.map((name) => {
    const features = stringsIn(bin.find((target) => target.name === name)?.["required-features"]);
    const member = dir === "." ? [] : ["--package", crate];
    return [name, [...member, "--bin", name, ...features.flatMap((feature) => ["--features", feature])]];
  });
}

export const rust: Ecosystem = {
  languages: ["rust"],
  hasManifest: (folder) => folder.has("Cargo.toml"),
  detect(folder) {
    const manifest = folder.data("Cargo.toml");
    const crate = namedStrings(manifest, "package").name;
    const matcher = (key: string) =>
      picomatch(stringsIn(table(manifest, "workspace")[key]).map((glob) => posix.join(glob, ".").replace(/\/$/, "")));
    const [isMember, isExcluded] = [matcher("members"), matcher("exclude")];
    const members = folder
      .files(/^Cargo\.toml$/, 5)
      .map(posix.dirname)
      .filter((dir) => dir !== "." && isMember(dir) && !isExcluded(dir));
    const programs = new Map([".", ...members].flatMap((dir) => programsOf(folder, dir)));
    const name = pickProgram(folder, [...programs.keys()], crate);
    const selection = programs.get(name ?? "");
    if (!selection) throw new NotRunnable("no Cargo.toml with a binary was found", "Add src/main.rs");
    return {
      name: selection[0] === "--package" ? selection[1] : crate,
      language: "rust",
      build: ["cargo", "build", "--quiet", ...selection],
      // Only Cargo knows where its settings put the binary, and it leaves stdout to the program.
      run: ["cargo", "run", "--quiet", ...selection],
      ignore: ["target"],
      summary: `a Rust project with the binary ${name}`,
    };
  },
};
