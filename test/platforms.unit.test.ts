import { expect, test } from "vitest";
import { groupsUnder } from "../src/child/tree.ts";
import { killTreeScript, locksItsBuild, watchdogArguments } from "../src/child/windows.ts";
import { addressIn, namespaceFor } from "../src/sessions/address.ts";

test.each([
  ["win32", ".reloaderoo/server.exe", true],
  ["win32", "C:\\Code\\App\\target\\debug\\app.exe", true],
  ["win32", "cargo", true],
  ["win32", "C:\\Program Files\\dotnet\\dotnet.exe", true],
  ["win32", "uv", true],
  ["win32", ".venv\\Scripts\\weather.exe", true],
  ["linux", "uv", false],
  ["win32", "node", false],
  ["win32", "D:\\tools\\node.exe", false],
  ["win32", ".venv\\Scripts\\python.exe", false],
  ["win32", "node_modules/.bin/tsx.cmd", false],
  ["linux", "./server", false],
])("on %s, whether %s must stop before its build is %s", (platform, program, expected) => {
  expect(locksItsBuild(platform, { program, cwd: "c:\\code\\app" })).toBe(expected);
});

test("the Windows watchdog's command line fits cmd.exe, and hides its script from cmd's parsing", () => {
  const script = killTreeScript(4242, 1_000_000, 1_000_010);
  const line = watchdogArguments(script).join(" ");
  expect(line.length).toBeLessThan(8191);
  const [, encoded] = /-EncodedCommand ([A-Za-z\d+/=]+)"$/.exec(line);
  expect(Buffer.from(encoded, "base64").toString("utf16le")).toMatch(/Sweep 4242 999950 1000060$/);
});

test("on macOS, the groups of detached descendants are found in ps's listing, and no stranger's", () => {
  const listing = [
    "1 0 1",
    "50 1 50",
    "100 50 100",
    "101 100 100",
    "102 101 102",
    "103 102 103",
    "104 1 102",
    "200 50 200",
    "",
  ];
  expect(groupsUnder(100, listing.map((line) => `  ${line}`).join("\n"))).toEqual([100, 102, 103]);
});

test("a session's address fits macOS's 104 bytes however deep the project, and is a pipe of one user on Windows", () => {
  const deep = `/Users/ada/${"projects/".repeat(40)}`;
  expect(addressIn(namespaceFor("darwin", "4294967294"), deep, "n".repeat(40)).length).toBeLessThan(104);
  const pipe = (user, dir) => addressIn(namespaceFor("win32", user), dir, "api");
  expect(pipe("C:\\Users\\ada", "C:\\a")).toMatch(/^\\\\\.\\pipe\\reloaderoo-[\da-f]+-[\da-f]+-api$/);
  expect(new Set([pipe("ada", "C:\\a"), pipe("ada", "C:\\b"), pipe("bob", "C:\\a")]).size).toBe(3);
});
