import { onTestFinished, test } from "vitest";
import { expectEditLoop } from "../support/init.ts";
import { runIn } from "../support/linked.ts";
import { ANSWER_PARTS } from "../support/one-result.ts";
import { project } from "../support/project.ts";

const [start, before, after] = ANSWER_PARTS;
const MAIN = String.raw`
public class Main {
  public static void main(String[] args) {
    for (var input = new java.util.Scanner(System.in); input.hasNextLine(); ) {
      var id = java.util.regex.Pattern.compile("(?<=\"id\":)[^,}]+").matcher(input.nextLine());
      if (id.find()) System.out.println(${start} + id.group() + ${before} + Word.WORD + ${after});
    }
  }
}
`;

test("a Gradle application follows the edits in a subproject that it uses", async () => {
  const file = "core/src/main/java/Word.java";
  const where = project(null, {
    "settings.gradle": "include 'app', 'core'",
    "core/build.gradle": "plugins { id 'java-library' }",
    [file]: 'public class Word { public static String WORD = "first"; }',
    "app/build.gradle": `plugins { id 'application' }
      dependencies { implementation project(':core') }
      application { mainClass = 'Main' }`,
    "app/src/main/java/Main.java": MAIN,
  });
  where.env.GRADLE_USER_HOME = where.path("../gradle-home");
  // The daemon serves every build, as it does for users, and must not outlive the test.
  onTestFinished(() => void runIn(where, ".", ["gradle", "--stop"]));
  await expectEditLoop(where, { file, broken: "class {", complaint: /Word\.java:\d+: error/ });
});
