import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { expectEditLoop } from "../support/init.ts";
import { ANSWER_PARTS } from "../support/one-result.ts";
import { project } from "../support/project.ts";

const [start, before, after] = ANSWER_PARTS;
const PROGRAM = String.raw`
var ending = System.Text.Json.Nodes.JsonNode.Parse(System.IO.File.ReadAllText("appsettings.json"))["Ending"];
while (System.Console.ReadLine() is string line) {
  var id = System.Text.RegularExpressions.Regex.Match(line, "(?<=\"id\":)[^,}]+");
  if (id.Success) System.Console.WriteLine(${start} + id.Value + ${before} + Word.Text + ending + ${after});
}
`;

test("a .NET project in a subfolder reads its settings, and follows the edits of its code and of those", async () => {
  const env = { DOTNET_CLI_TELEMETRY_OPTOUT: "1", MSBUILDDISABLENODEREUSE: "1", UseSharedCompilation: "false" };
  const [major] = execFileSync("dotnet", ["--version"], { encoding: "utf8", env: { ...process.env, ...env } }).split(
    ".",
  );
  const where = project(null, {
    "nuget.config": "<configuration><packageSources><clear/></packageSources></configuration>",
    "src/App/App.csproj": `<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup>
      <OutputType>Exe</OutputType><TargetFramework>net${major}.0</TargetFramework>
    </PropertyGroup></Project>`,
    "src/App/Program.cs": PROGRAM,
    "src/App/Word.cs": 'static class Word { public const string Text = "first"; }',
    "src/App/appsettings.json": '{ "Ending": "" }',
  });
  Object.assign(where.env, env, { DOTNET_CLI_HOME: where.path("../dotnet-home") });
  const client = await expectEditLoop(where, {
    file: "src/App/Word.cs",
    broken: "class {",
    complaint: /Word\.cs.*error CS/,
  });
  where.write("src/App/appsettings.json", '{ "Ending": "!" }');
  expect(await client.text("answer"), client.stderr).toBe("fixed!");
});
