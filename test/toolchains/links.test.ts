import { describe, test } from "vitest";
import { expectSavesToAnswer } from "../support/dev.ts";
import { library, runIn, serverUsing } from "../support/linked.ts";
import { ANSWER } from "../support/one-result.ts";
import { project } from "../support/project.ts";

describe.each([
  ["without a build", false],
  ["with a build of its own", true],
])("a save in a package %s is in the next answer", (_, built) => {
  const core = library("core", { built });

  test("in a pnpm workspace", async () => {
    const root = { "../package.json": "{}", "../pnpm-workspace.yaml": "packages: [project, core]\n" };
    const where = serverUsing({ core: "workspace:*" }, { ...root, ...core });
    runIn(where, "..", ["pnpm", "install", "--offline", "--no-frozen-lockfile", "--store-dir", ".store"]);
    await expectSavesToAnswer(where, "../core/src/index.js");
  });

  test.each(["node-modules", "pnp"])("in a Yarn workspace with the %s linker", async (linker) => {
    const root = {
      "../package.json": JSON.stringify({ private: true, workspaces: ["project", "core"] }),
      "../.yarnrc.yml": `nodeLinker: ${linker}\npnpEnableEsmLoader: true\nglobalFolder: .yarn/global\nenableNetwork: false\nenableTelemetry: false\n`,
      "../yarn.lock": "",
    };
    const where = serverUsing({ core: "^1.0.0" }, { ...root, ...core });
    runIn(where, "..", ["yarn", "install", "--no-immutable"]);
    await expectSavesToAnswer(where, "../core/src/index.js");
  });
});

describe("a save in an editable install is in the next answer", () => {
  const file = "../core/src/core/__init__.py";
  const files = {
    "server.py": `from core import word
from mcp.server.fastmcp import FastMCP

app = FastMCP("words")
app.tool(name="answer")(lambda: word)
app.run()
`,
    "../core/pyproject.toml": `[project]\nname = "core"\nversion = "1"
      [build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"`,
    [file]: 'word = "first"\n',
  };

  /** The environment sees the packages of the Python that made it, so nothing is downloaded. */
  function withVenv(more = {}) {
    const where = project(null, { ...files, ...more });
    Object.assign(where.env, { UV_OFFLINE: "1", UV_CACHE_DIR: where.path("../uv-cache"), PYTHONDONTWRITEBYTECODE: "" });
    runIn(where, ".", ["python3", "-m", "venv", "--system-site-packages", "--without-pip", ".venv"]);
    return where;
  }

  test("when it was installed by hand", async () => {
    const where = withVenv();
    runIn(where, ".", ["uv", "pip", "install", "--python", ".venv", "--no-build-isolation", "--editable", "../core"]);
    await expectSavesToAnswer(where, file);
  });

  test("when uv installs it in the first build", async () => {
    const manifest = `[project]\nname = "words"\nversion = "1"\ndependencies = ["core"]
      [tool.uv]\nno-build-isolation = true\nsources.core = { path = "../core", editable = true }`;
    await expectSavesToAnswer(withVenv({ "pyproject.toml": manifest }), file);
  });
});

test("a save in a crate that a path dependency depends on is in the next answer", async () => {
  const crate = (name, dependency = "") =>
    `[package]\nname = "${name}"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\n${dependency}`;
  const where = project(null, {
    "Cargo.toml": crate("server", 'api = { path = "../api" }'),
    "src/main.rs": `fn main() {
      for line in std::io::stdin().lines().map_while(Result::ok) {
        let Some(id) = line.split(r#""id":"#).nth(1).and_then(|rest| rest.split([',', '}']).next()) else { continue };
        println!("{}", r#"${ANSWER}"#.replacen("%s", id, 1).replace("%s", api::WORD));
      }
    }`,
    "../api/Cargo.toml": crate("api", 'words = { path = "../words" }'),
    "../api/src/lib.rs": "pub use words::WORD;\n",
    "../words/Cargo.toml": crate("words"),
    "../words/src/lib.rs": 'pub const WORD: &str = "first";\n',
  });
  await expectSavesToAnswer(where, "../words/src/lib.rs");
});

test.each([
  [
    "`replace`",
    { "go.mod": "module server\ngo 1.18\nrequire example.com/core v0.0.0\nreplace example.com/core => ../core\n" },
  ],
  ["go.work", { "go.mod": "module server\ngo 1.18\n", "../go.work": "go 1.18\nuse (\n\t./project\n\t./core\n)\n" }],
])("a save in a Go module that %s names is in the next answer", async (_, files) => {
  const where = project(null, {
    ...files,
    "main.go": `package main
import ("encoding/json"; "fmt"; "os"; "example.com/core")
func main() {
	for input := json.NewDecoder(os.Stdin); ; {
		var request struct{ ID json.RawMessage }
		if input.Decode(&request) != nil { return }
		if request.ID != nil { fmt.Printf(${JSON.stringify(`${ANSWER}\n`)}, request.ID, core.Word) }
	}
}
`,
    "../core/go.mod": "module example.com/core\ngo 1.18\n",
    "../core/word.go": 'package core\n\nconst Word = "first"\n',
  });
  await expectSavesToAnswer(where, "../core/word.go");
});
