import { execFileSync } from "node:child_process";
import { cpSync, readdirSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { start } from "../support/command.ts";
import { initAndDev } from "../support/dev.ts";
import { project } from "../support/project.ts";
import { rawClient } from "../support/raw-client.ts";

const DEBIAN_REPOSITORY = "/usr/share/maven-repo";
/** Maven adds version 1.1 of this to a plugin that names none, and Debian lacks that one. */
const PLEXUS =
  "<dependency><groupId>org.codehaus.plexus</groupId><artifactId>plexus-utils</artifactId><version>2.x</version></dependency>";
const MAIN = String.raw`
import java.util.regex.Pattern;

public class Main {
  static String field(String line, String key) {
    var found = Pattern.compile("\"" + key + "\":\"?([^\",}]+)").matcher(line);
    return found.find() ? found.group(1) : null;
  }

  /** The constant of a class, or the text of a resource. */
  static String lookUp(String name) throws Exception {
    var resource = Main.class.getResourceAsStream("/" + name + ".txt");
    if (resource != null) return new String(resource.readAllBytes());
    try {
      return (String) Class.forName(name).getField("WORD").get(null);
    } catch (ClassNotFoundException absent) {
      return "absent";
    }
  }

  public static void main(String[] args) throws Exception {
    for (var input = new java.util.Scanner(System.in); input.hasNextLine(); ) {
      String line = input.nextLine(), id = field(line, "id");
      if (id == null) continue;
      String outcome = switch (field(line, "method")) {
        case "initialize" -> "'result':{'protocolVersion':'2025-11-25','capabilities':{'tools':{}},'serverInfo':{'name':'words','version':'1'}}";
        case "tools/list" -> "'result':{'tools':[{'name':'answer','inputSchema':{'type':'object'}}]}";
        case "tools/call" -> "'result':{'content':[{'type':'text','text':'" + lookUp(field(line, "of")) + "'}]}";
        default -> "'error':{'code':-32601,'message':'Unknown'}";
      };
      if (line.contains("\"id\":\"")) id = "'" + id + "'";
      System.out.println(("{'jsonrpc':'2.0','id':" + id + "," + outcome + "}").replace('\'', '"'));
    }
  }
}
`;
const RELEASED_CONFIG = `
language = "java"
[build]
command = "mvn"
args = [ "--quiet", "--batch-mode", "compile", "dependency:copy-dependencies", "-DincludeScope=runtime" ]
[run]
command = "java"
args = [ "-cp", "target/classes:target/dependency/*", "Main" ]
[watch]
default_paths = [ "**/src/**", "**/*.{gradle,kts}", "**/pom.xml", "gradle.properties", "gradle/libs.versions.toml", "**/*.{json,jsonc,yaml,yml,toml,xml,md,txt,csv,sql,html,graphql,proto}", ".env", ".env.local" ]
ignore = [ "./target", "./.*" ]
`;

const constant = (name, word) => `public class ${name} { public static final String WORD = "${word}"; }`;
const coordinates = (name, version) =>
  `<groupId>example</groupId><artifactId>${name}</artifactId><version>${version}</version>`;

/** Debian has one real version of each plugin, and older numbers that point to it. */
function plugin(name) {
  const artifact = `maven-${name}-plugin`;
  const version = readdirSync(`${DEBIAN_REPOSITORY}/org/apache/maven/plugins/${artifact}`)
    .sort((a, b) => a.localeCompare(b, "en", { numeric: true }))
    .at(-1);
  return `<plugin><artifactId>${artifact}</artifactId><version>${version}</version><dependencies>${PLEXUS}</dependencies></plugin>`;
}

const pom = (libraryVersion = undefined) => `<project>
  <modelVersion>4.0.0</modelVersion>
  ${coordinates("words", "1")}
  <properties><maven.compiler.source>17</maven.compiler.source><maven.compiler.target>17</maven.compiler.target></properties>
  <dependencies>${libraryVersion ? `<dependency>${coordinates("library", libraryVersion)}</dependency>` : ""}</dependencies>
  <build><plugins>${["clean", "resources", "compiler", "dependency"].map(plugin).join("")}</plugins></build>
</project>`;

/** A project with its own offline repository, which has Debian's plugins and versions 1.0 and 2.0 of a library. */
function mavenProject(files) {
  const where = project(null, {
    "src/main/java/Main.java": MAIN,
    ".mvn/maven.config": "--offline\n-Dmaven.repo.local=../repository\n",
    ...files,
  });
  cpSync(DEBIAN_REPOSITORY, where.path("../repository"), { recursive: true, dereference: true });
  for (const version of ["1.0", "2.0"]) {
    const artifact = `../repository/example/library/${version}/library-${version}`;
    where.write(
      `${artifact}.pom`,
      `<project><modelVersion>4.0.0</modelVersion>${coordinates("library", version)}</project>`,
    );
    where.write("../library/Library.java", constant("Library", version));
    const cwd = where.path("../library");
    execFileSync("javac", ["Library.java"], { cwd });
    execFileSync("jar", ["cf", `${artifact}.jar`, "Library.class"], { cwd });
  }
  return where;
}

async function expectVersionsToAnswer(where, client, versions) {
  expect(await client.text("answer", { of: "Library" }), client.stderr).toBe("1.0");
  for (const version of versions) {
    where.write("pom.xml", pom(version));
    expect(await client.text("answer", { of: "Library" }), client.stderr).toBe(version ?? "absent");
  }
}

test("the version of a dependency that pom.xml names is the one that answers, and a removed one is gone", async () => {
  const where = mavenProject({ "pom.xml": pom("1.0") });
  await expectVersionsToAnswer(where, await initAndDev(where), ["2.0", "1.0", undefined]);
});

test("the config file that 2.0.0 wrote also follows a dependency to another version and back", async () => {
  const where = mavenProject({ "pom.xml": pom("1.0"), "reloaderoo.toml": RELEASED_CONFIG });
  await expectVersionsToAnswer(where, await rawClient(start(["dev"], where)).initialize(), ["2.0", "1.0"]);
});

test("a deleted class or resource is gone", async () => {
  const files = { "src/main/java/Extra.java": constant("Extra", "class"), "src/main/resources/note.txt": "resource" };
  const where = mavenProject({ "pom.xml": pom(), ...files });
  const client = await initAndDev(where);
  const answers = () => Promise.all(["Extra", "note"].map((of) => client.text("answer", { of })));
  expect(await answers(), client.stderr).toEqual(["class", "resource"]);
  for (const file of Object.keys(files)) rmSync(where.path(file));
  expect(await answers(), client.stderr).toEqual(["absent", "absent"]);
});
