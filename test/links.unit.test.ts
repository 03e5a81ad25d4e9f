import { mkdirSync, symlinkSync } from "node:fs";
import { delimiter, dirname, relative } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, test } from "vitest";
import { linkedPackages } from "../src/init/links/index.ts";
import { migrate } from "../src/init/migrations.ts";
import { project } from "./support/project.ts";

/** Files (an object is saved as JSON) and symbolic links. `find` gives paths from the top of them. */
function layout(files, links = {}) {
  const where = project(null);
  const write = (name, content) => where.write(name, typeof content === "string" ? content : JSON.stringify(content));
  for (const [name, content] of Object.entries(files)) write(name, content);
  for (const [name, target] of Object.entries<string>(links)) {
    mkdirSync(dirname(where.path(name)), { recursive: true });
    symlinkSync(where.path(target), where.path(name), "junction");
  }
  const short = (path) => relative(where.dir, path).replaceAll("\\", "/");
  const find = (cwd = "app", { program = "node", env = {} } = {}) =>
    linkedPackages({ program, args: [], cwd: where.path(cwd), env }).map(({ dir, build, outputs }) => ({
      dir: short(dir),
      build: build?.join(" "),
      outputs: outputs.map(short),
    }));
  return { ...where, write, find, dirs: (...args) => find(...args).map(({ dir }) => dir) };
}

const needs = (...names) => ({ dependencies: Object.fromEntries(names.map((name) => [name, "*"])) });
const BUILT = { scripts: { build: "tsc" } };

function workspace(members, files = {}, links = {}) {
  const names = Object.keys(members);
  return layout(
    {
      "package.json": { workspaces: ["*"] },
      ...Object.fromEntries(names.map((name) => [`${name}/package.json`, members[name]])),
      ...files,
    },
    { ...Object.fromEntries(names.map((name) => [`node_modules/${name}`, name])), ...links },
  );
}

describe("JavaScript", () => {
  test("the members that a project uses come after their dependencies, and the others are left out", () => {
    const where = workspace({ app: needs("api", "base"), api: needs("base"), base: {}, other: needs("base") });
    expect(where.dirs()).toEqual(["base", "api"]);
    expect(where.dirs(".")).toEqual([]);
  });

  test("a cycle gives each package once, and never the project", () => {
    expect(
      workspace({ app: needs("a"), a: needs("b"), b: needs("a", "app") })
        .dirs()
        .sort(),
    ).toEqual(["a", "b"]);
  });

  test("a package is built before the test helper that it has as a development dependency", () => {
    const core = { ...BUILT, devDependencies: { helper: "*" } };
    expect(workspace({ app: needs("core"), core, helper: needs("core") }).dirs()).toEqual(["core", "helper"]);
  });

  test("an installed copy that hides a member is not a link", () => {
    expect(workspace({ app: needs("core"), core: {} }, { "app/node_modules/core/x": "" }).dirs()).toEqual([]);
  });

  test("`npm link` counts without package.json naming it, also at the workspace's root", () => {
    const where = workspace(
      { app: {} },
      { "../one/x": "", "../two/x": "" },
      {
        "../global/node_modules/one": "../one",
        "app/node_modules/@scope/one": "../global/node_modules/one",
        "node_modules/two": "../two",
        "app/node_modules/dangling": "nowhere",
      },
    );
    expect(where.dirs()).toEqual(["../one", "../two"]);
  });

  test.each(["app/node_modules/.pnpm/a@1", "app/node_modules/.bun/a@1", "store/links/a/1"])(
    "a link to the store at %s is an installed package",
    (store) => {
      const files = { "app/package.json": needs("a"), [`${store}/node_modules/a/x`]: "" };
      expect(layout(files, { "app/node_modules/a": `${store}/node_modules/a` }).dirs()).toEqual([]);
    },
  );

  test("a dependency on a folder counts before it is installed, and one on an archive does not", () => {
    const dependencies = { a: "file:../a", b: "link:../b", c: "portal:../c", d: "file:../d.tgz", e: "file:../gone" };
    const where = layout({ "app/package.json": { dependencies }, "a/x": "", "b/x": "", "c/x": "", "d.tgz": "" });
    expect(where.dirs()).toEqual(["a", "b", "c"]);
  });

  test("Plug'n'Play finds members in the lock file, and what `yarn link` added", () => {
    const where = layout({
      ".pnp.cjs": "",
      "package.json": { workspaces: ["app", "libs/*"], resolutions: { far: "portal:../far" } },
      "yarn.lock": '"@s/core@npm:*, @s/core@workspace:libs/core":\r\n  resolution: "@s/core@workspace:libs/core"\r\n',
      "app/package.json": needs("@s/core", "far", "zod"),
      "libs/core/package.json": BUILT,
      "../far/x": "",
    });
    expect(where.find()).toMatchObject([{ dir: "libs/core", build: "yarn run build" }, { dir: "../far" }]);
  });

  test("a half-saved package.json gives the dependencies that it has so far", () => {
    const where = workspace({ app: '\uFEFF{"dependencies": {"core": "*", "ot', core: "[", other: {} });
    expect(where.dirs()).toEqual(["core"]);
  });

  test.each([
    ["no build", { main: "dist/a.js" }, {}, undefined, []],
    ["a build that watches", { main: "dist/a.js", scripts: { build: "tsc --watch" } }, {}, undefined, []],
    ["pnpm", { ...BUILT, main: "./dist/a.js" }, { "../pnpm-lock.yaml": "" }, "pnpm run build", ["dist"]],
    ["an outDir", BUILT, { "tsconfig.json": '{"compilerOptions": {"outDir": "js",},}' }, "npm run build", ["js"]],
    [
      "its own tsconfig for the build",
      { scripts: { build: "tsc -p tsconfig.build.json" } },
      { "tsconfig.build.json": { compilerOptions: { outDir: "js" } } },
      "npm run build",
      ["js"],
    ],
    [
      "exports of built files, sources and data, and a launcher",
      {
        ...BUILT,
        bin: "bin/a.js",
        exports: { ".": { import: "./lib/a.js", dev: "./src/a.ts" }, "./b": "./data/b.json" },
      },
      { "src/a.ts": "", "bin/a.js": "", "data/b.json": "" },
      "npm run build",
      ["lib"],
    ],
    ["hand-written JavaScript in lib", { ...BUILT, main: "lib/a.js" }, { "lib/a.js": "" }, "npm run build", []],
    [
      "output beside the sources",
      { ...BUILT, main: "lib/a.js" },
      { "lib/a.ts": "", "tsconfig.json": { compilerOptions: { outDir: "lib" } } },
      "npm run build",
      [],
    ],
    ["a broken tsconfig", { ...BUILT, main: "dist/a.js" }, { "tsconfig.json": "{" }, "npm run build", ["dist"]],
  ])("the build and the outputs of a package with %s", (_, core, files, build, outputs) => {
    const where = workspace({ app: needs("core"), core });
    for (const [name, content] of Object.entries(files)) where.write(`core/${name}`, content);
    expect(where.find()).toEqual([{ dir: "core", build, outputs: outputs.map((dir) => `core/${dir}`) }]);
  });
});

describe("Python", () => {
  const SITE = "lib/python3.12/site-packages";
  const directUrl = (where, dir, editable) => ({ url: pathToFileURL(where.path(dir)), dir_info: { editable } });

  test("each kind of editable install counts, and no other install", () => {
    const where = layout({
      "app/.venv/pyvenv.cfg": "",
      "a/src/x": "",
      "b/x": "",
      "c/pkg/x": "",
      "d/one.py": "",
      "e/x": "",
    });
    const site = {
      "a-1.dist-info/direct_url.json": directUrl(where, "a", true),
      "app-1.dist-info/direct_url.json": directUrl(where, "app", true),
      "e-1.dist-info/direct_url.json": directUrl(where, "e", false),
      "broken-1.dist-info/direct_url.json": "{",
      "_a.pth": where.path("a/src"),
      "easy-install.pth": `# A comment\r\nimport os\r\nwin32\r\n${where.path("b")}\r\n`,
      "win32/x": "",
      "__editable___c_finder.py": `MAPPING: dict[str, str] = {'pkg': ${JSON.stringify(where.path("c/pkg"))}, 'one': ${JSON.stringify(where.path("d/one"))}}\n`,
    };
    for (const [name, content] of Object.entries(site)) where.write(`app/.venv/${SITE}/${name}`, content);
    expect(where.dirs("app", { program: "uv" }).sort()).toEqual(["a", "b", "c/pkg", "d"]);
  });

  test.skipIf(process.platform === "win32")("only the environment that the server runs in counts", () => {
    const where = layout({ "app/x": "", "active/pyvenv.cfg": "", "a/x": "", "b/x": "" });
    where.write(`active/${SITE}/a.pth`, where.path("a"));
    where.write(`conda/${SITE}/b.pth`, where.path("b"));
    mkdirSync(where.path("conda/bin"));
    symlinkSync(process.execPath, where.path("conda/bin/python3"));
    const env = { VIRTUAL_ENV: where.path("active"), PATH: where.path("conda/bin") };
    expect(where.dirs("app", { program: "poetry", env })).toEqual(["a"]);
    expect(where.dirs("app", { program: "python3", env })).toEqual(["b"]);
    expect(where.dirs("app", { program: "node", env })).toEqual([]);
  });

  test("uv's sources count before there is an environment, and unused members do not after", () => {
    const where = layout({
      "pyproject.toml":
        '[tool.uv.workspace]\nmembers = ["app", "libs/*"]\n[tool.uv.sources]\nmy-core = { workspace = true }',
      "app/pyproject.toml": '[project]\ndependencies = ["My_Core[x]>=1"]',
      "libs/core/pyproject.toml":
        '[project]\nname = "my.core"\ndependencies = ["far"]\n[tool.uv.sources]\nfar = [{ path = "../../far", editable = true }]',
      "libs/other/pyproject.toml": '[project]\nname = "other"',
      "far/x": "",
    });
    expect(where.dirs("app", { program: "uv" })).toEqual(["far", "libs/core"]);
    where.write(".venv/pyvenv.cfg", "");
    where.write(`.venv/${SITE}/other-1.dist-info/direct_url.json`, directUrl(where, "libs/other", true));
    expect(where.dirs("app", { program: "uv" })).toEqual(["far", "libs/core"]);
  });

  test("Poetry's path dependencies count", () => {
    const where = layout({
      "app/pyproject.toml": '[tool.poetry.dependencies]\npython = "^3.10"\na = { path = "../a", develop = true }',
      "a/pyproject.toml": '[tool.poetry.group.main.dependencies]\nb = { path = "../b", develop = true }',
      "b/x": "",
    });
    expect(where.dirs()).toEqual(["b", "a"]);
  });
});

describe("Cargo", () => {
  const crates = (...names) => Object.fromEntries(names.map((name) => [`${name}/Cargo.toml`, ""]));

  test("inherited, build, target and patched dependencies count, and those of tests do not", () => {
    const where = layout({
      ...crates("base", "gen", "unix", "tests", "unused", "../fork"),
      "Cargo.toml": `[workspace]\nmembers = ["app"]
        [workspace.dependencies]\ncore = { path = "core" }\nunused = { path = "unused" }
        [patch.crates-io]\nserde = { path = "../fork" }`,
      "app/Cargo.toml": `[dependencies]\nserde = "1"\ncore.workspace = true
        [build-dependencies]\ngen = { path = "../gen" }
        [dev-dependencies]\ntests = { path = "../tests" }
        [target.'cfg(unix)'.dependencies.unix]\npath = "../unix"`,
      "core/Cargo.toml": '[dependencies]\nbase = { path = "../base" }',
    });
    expect(where.dirs()).toEqual(["../fork", "base", "core", "gen", "unix"]);
    expect(where.dirs(".")).toEqual(where.dirs());
  });

  test("a half-saved Cargo.toml gives the dependencies before the mistake", () => {
    const manifest = '\uFEFF[dependencies]\r\na = { path = "../a" }\r\nb = { features = [\r\n"x",\r\n';
    expect(layout({ ...crates("a"), "app/Cargo.toml": manifest }).dirs()).toEqual(["a"]);
  });
});

describe("Go", () => {
  test("replacements by folders count, in a block or not, unless they are comments", () => {
    const where = layout({
      "app/go.mod": `module app\r\nreplace a => ../a // why\r\n// replace c => ../c\r\nreplace (\r\n\tb v1.0.0 => "../b b"\r\n\td => c v1.0.0\r\n)\r\n`,
      "a/go.mod": "module a\nrequire b v1.0.0\nreplace c => ../c",
      "b b/go.mod": "module b",
      "c/go.mod": "module c",
    });
    expect(where.dirs()).toEqual(["b b", "a"]);
  });

  test("a workspace's modules count unless it is turned off", () => {
    const where = layout({ "go.work": "use (\n\t./app\n\t./a\n)", "app/go.mod": "module app", "a/go.mod": "module a" });
    expect(where.dirs()).toEqual(["a"]);
    expect(where.dirs("app", { env: { GOWORK: "off" } })).toEqual([]);
  });

  test("the module counts for a command in one of its folders", () => {
    expect(layout({ "m/go.mod": "module m", "m/cmd/app/main.go": "" }).dirs("m/cmd/app")).toEqual(["m"]);
  });
});

test(".NET project references count, unless they are comments", () => {
  const where = layout({
    "app/src/App.csproj": String.raw`<ProjectReference Condition="x" Include="..\..\A\A.csproj" />
      <!-- <ProjectReference Include="..\..\C\C.csproj" /> -->`,
    "A/A.csproj": "<ProjectReference Include='$(MSBuildThisFileDirectory)../B/B.fsproj' />",
    "B/B.fsproj": "",
    "C/C.csproj": "",
  });
  expect(where.dirs("app", { program: "dotnet" })).toEqual(["B", "A"]);
});

test("a project that is gone has no linked packages", () => {
  expect(layout({}).dirs("gone")).toEqual([]);
});

test("the Maven build that 2.0.0 wrote gains `clean`, and one that the user changed stays", () => {
  const goals = ["compile", "dependency:copy-dependencies", "-DincludeScope=runtime"];
  const build = ["./mvnw", "--quiet", "--batch-mode", ...goals];
  const run = ["java", "-cp", `target/classes${delimiter}target/dependency/*`, "App", "--flag"];
  const section = ([command, ...args]) => ({ command, args });
  const upgradeMavenCommands = ({ build, run }) => {
    const default_paths = ["**/*.{json,jsonc,yaml,yml,toml,xml,md,txt,csv,sql,html,graphql,proto}"];
    const file = migrate({ build: build && section(build), run: section(run), watch: { default_paths } });
    return {
      build: file.build.args && [file.build.command, ...file.build.args],
      run: [file.run.command, ...file.run.args],
    };
  };
  const upgraded = { build: ["./mvnw", "--quiet", "--batch-mode", "clean", ...goals], run };
  expect(upgradeMavenCommands({ build, run })).toEqual(upgraded);
  const others = [
    upgraded,
    { build: [...build, "-Pdev"], run },
    { build, run: ["java", "-jar", "target/app.jar"] },
    { build: undefined, run },
  ];
  expect(others.map(upgradeMavenCommands)).toEqual(others);
});
