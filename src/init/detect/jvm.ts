import { basename, delimiter, posix } from "node:path";
import { asString, table } from "../files.ts";
import { type Ecosystem, NotRunnable, pickProgram, WINDOWS } from "./detected.ts";
import type { Folder } from "./folder.ts";

const GRADLE_FILE = /^build\.gradle(\.kts)?$/;
const CATALOG = "gradle/libs.versions.toml";
const APPLICATION =
  /^\s*application\s*(\{|$)|[{;]\s*application\s*[;}]|(id|plugin:)\s*\(?\s*["'](application|io\.ktor\.plugin)["']/m;

function wrapperOr(folder: Folder, tool: string, wrapper: string, windowsExtension: string): string {
  const path = folder.nearest([wrapper]);
  return path ? `${path === wrapper ? "./" : ""}${path}${WINDOWS ? windowsExtension : ""}` : tool;
}

const setting = (text: string, key: string) =>
  new RegExp(`(?:^|[{;])\\s*(?:\\w+\\.)?${key}\\s*(?:=|\\.set\\()?\\s*["']([^"'$]*)["']`, "m").exec(text)?.[1];

/** A build script with each plugin of the version catalog under its id, and without the plugins that it does not apply. */
function buildScript(folder: Folder, file: string): string {
  const plugins = table(folder.data(folder.nearest([CATALOG]) ?? CATALOG), "plugins");
  const idOf = (alias: string) => {
    const plugin = Object.entries(plugins).find(([key]) => key.replace(/[-_]/g, ".") === alias)?.[1];
    if (!plugin) return /spring.*boot/i.test(alias) ? "org.springframework.boot" : alias;
    return asString(plugin)?.split(":")[0] ?? table(plugin).id;
  };
  return folder
    .text(file)
    .replace(/^\s*\/\/.*|^.*\bapply\W+false.*/gm, "")
    .replace(/`application`/, "application")
    .replace(/\balias[\s(]+\w+\.plugins\.([\w.]+)\s*\)?/g, (_, alias) => `id("${idOf(alias)}")`);
}

/** `gradlew run` would print its progress on stdout, so the server is packaged and then started on its own. */
function gradle(folder: Folder) {
  const scripts = new Map(folder.files(GRADLE_FILE, 2).map((file) => [posix.dirname(file), buildScript(folder, file)]));
  // A folder with settings of its own is another build, whose tasks this one does not know.
  const runnable = [...scripts]
    .filter(([dir]) => dir === "." || !folder.first([`${dir}/settings.gradle`, `${dir}/settings.gradle.kts`]))
    .filter(([, text]) => APPLICATION.test(text) || /["']org\.springframework\.boot["']/.test(text));
  const dirs = runnable.map(([name]) => name);
  const dir = pickProgram(folder, dirs, ".");
  if (!dir) throw new NotRunnable("no Gradle project has the application plugin", "Apply it and set mainClass");
  const script = scripts.get(dir) ?? "";
  const settings = folder.text("settings.gradle.kts") || folder.text("settings.gradle");
  const isSubproject = !settings && folder.nearest(["settings.gradle.kts", "settings.gradle"]);
  const rootName = setting(settings, "rootProject\\.name");
  const name = dir === "." ? (rootName ?? basename(folder.dir)) : posix.basename(dir);
  const plan = (task: string, run: string[]) => ({
    // A subproject is mostly called `app` or `server`.
    name: rootName ?? name,
    build: [
      wrapperOr(folder, "gradle", "gradlew", ".bat"),
      "--quiet",
      // In a subproject's folder, a leading colon would name a task of the root.
      `${isSubproject ? "" : ":"}${posix.join(dir, task).replaceAll("/", ":")}`,
    ],
    run,
    ignore: [".gradle", ".kotlin", ...[...scripts.keys()].map((project) => posix.join(project, "build"))],
    how: `Gradle's ${task}`,
  });
  if (APPLICATION.test(script)) {
    const program = setting(script, "applicationName") ?? name;
    const launcher = posix.join(dir, "build/install", program, "bin", program);
    return plan("installDist", [`./${launcher}${WINDOWS ? ".bat" : ""}`]);
  }
  const version = setting(script, "version") ?? /^version\s*=\s*(\S+)/m.exec(folder.text("gradle.properties"))?.[1];
  const jar = setting(script, "archiveFileName") ?? `${name}${version ? `-${version}` : ""}.jar`;
  return plan("bootJar", ["java", "-jar", posix.join(dir, "build/libs", jar)]);
}

function mainClassOf(folder: Folder, file: string): string[] {
  const text = folder.text(file);
  if (!/\bvoid\s+main\s*\(|^(suspend )?fun main\s*\(/m.test(text)) return [];
  const { name, ext } = posix.parse(file);
  const className = ext === ".kt" ? `${name.charAt(0).toUpperCase()}${name.slice(1)}Kt` : name;
  const packageName = /^\s*package\s+([\w.]+)/m.exec(text)?.[1];
  return [packageName ? `${packageName}.${className}` : className];
}

/** Only `clean` removes what Maven copied earlier: the jar of a changed or removed dependency, or a deleted resource. */
const MAVEN_GOALS = ["clean", "compile", "dependency:copy-dependencies", "-DincludeScope=runtime"];

/** Running from the class path works whichever plugin packages the project, and skips packaging. */
function maven(folder: Folder) {
  const pom = folder.text("pom.xml").replace(/<!--.*?-->/gs, "");
  const mainClasses = () => {
    const files = folder.files(/\.(java|kt)$/, 12, "src/main", { all: true });
    const applications = files.filter((file) => folder.text(file).includes("@SpringBootApplication"));
    return (applications.length > 0 ? applications : files).flatMap((file) => mainClassOf(folder, file));
  };
  const declared = /<(?:exec\.mainClass|mainClass|start-class)>\s*([\w.]+)\s*</.exec(pom)?.[1];
  const mainClass = declared ?? pickProgram(folder, mainClasses());
  if (!mainClass || pom.includes("<modules>")) {
    throw new NotRunnable("no Maven module with a main class is at its top", "Name the folder of the server's module");
  }
  const ownPart = pom.replace(/<(parent|dependencies|build|profiles)>.*?<\/\1>/gs, "");
  return {
    name: /<artifactId>\s*([\w.-]+)\s*</.exec(ownPart)?.[1],
    build: [wrapperOr(folder, "mvn", "mvnw", ".cmd"), "--quiet", "--batch-mode", ...MAVEN_GOALS],
    run: ["java", "-cp", ["target/classes", "target/dependency/*"].join(delimiter), mainClass],
    ignore: ["target"],
    how: "Maven",
  };
}

const usesGradle = (folder: Folder) => folder.files(/^(build|settings)\.gradle(\.kts)?$/).length > 0;

export const jvm: Ecosystem = {
  languages: ["kotlin", "java"],
  hasManifest: (folder) => usesGradle(folder) || folder.has("pom.xml"),
  detect(folder) {
    if (!this.hasManifest(folder)) throw new NotRunnable("it has no build.gradle or pom.xml", "Add one");
    const { how, ...commands } = usesGradle(folder) ? gradle(folder) : maven(folder);
    const kotlin = folder.files(/\.kt$/, 12, ".", { all: true }).length > 0;
    const summary = `a ${kotlin ? "Kotlin" : "Java"} project built by ${how}`;
    return { ...commands, language: kotlin ? "kotlin" : "java", summary };
  },
};
