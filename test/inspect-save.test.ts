import { existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { run } from "./support/command.ts";
import { project, referenceServer, SERVER, source } from "./support/project.ts";
import { bare } from "./support/servers.ts";
import { sessionsIn } from "./support/sessions.ts";

const base64 = (text) => Buffer.from(text).toString("base64");
const IMAGE = { type: "image", mimeType: "image/png", data: base64("picture") };
const answering = (method, result) => project(source({ on: { [method]: result } }));
const save = (where, ...args) => run(["inspect", ...args, "--save-dir", "out", "--", ...SERVER], where);

test("a tool's images, audio and blobs go to files, whose names take nothing from the server", async () => {
  const resource = { uri: "file:///../notes.sh", name: "../notes.sh", mimeType: "text/../../sh" };
  const kept = [
    { type: "text", text: "hello" },
    { type: "resource", resource: { uri: "note://a", text: "plain" } },
  ];
  const where = answering("tools/call", {
    content: [
      IMAGE,
      { type: "audio", mimeType: "Audio/WAV; rate=8000", data: base64("sound") },
      { type: "resource", resource: { ...resource, blob: base64("bytes") } },
      ...kept,
    ],
  });
  const { content } = (await save(where, "call-tool", "version")).json;
  expect(content).toEqual([
    { type: "image", mimeType: "image/png", savedTo: where.path("out/image-1.png"), bytes: 7 },
    { type: "audio", mimeType: "Audio/WAV; rate=8000", savedTo: where.path("out/audio-2.wav"), bytes: 5 },
    { type: "resource", resource: { ...resource, savedTo: where.path("out/blob-3.bin"), bytes: 5 } },
    ...kept,
  ]);
  expect(
    readdirSync(where.path("out"))
      .sort()
      .map((name) => where.read(`out/${name}`)),
  ).toEqual(["sound", "bytes", "picture"]);
});

test.each([
  ["resources/read", ["read-resource", "a://b"], { contents: [{ uri: "a://b", blob: IMAGE.data }] }, "blob-1.bin"],
  ["prompts/get", ["get-prompt", "p"], { messages: [{ role: "user", content: IMAGE }] }, "image-1.png"],
  ["tasks/result", ["request", "tasks/result"], { content: [IMAGE] }, "image-1.png"],
])("%s is saved too, and --pretty says where", async (method, args, result, name) => {
  const where = answering(method, result);
  expect((await save(where, ...args, "--pretty")).stdout).toContain(`7 bytes, saved to ${where.path(`out/${name}`)}]`);
  expect(where.read(`out/${name}`)).toBe("picture");
});

test("server-filesystem's image, which it also gives as structured content, is saved once, byte for byte", async () => {
  const bytes = Buffer.from(Array.from({ length: 3000 }, (_, index) => index % 256));
  const where = project(null, { "a.png": bytes });
  const args = ["call-tool", "read_media_file", `path=${where.path("a.png")}`, "--save-dir", "out"];
  const { code, stdout } = await run(["inspect", ...args, "--", ...referenceServer("filesystem"), "."], where);
  expect([code, readdirSync(where.path("out"))]).toEqual([0, ["image-1.png"]]);
  expect(readFileSync(where.path("out/image-1.png"))).toEqual(bytes);
  expect(stdout).not.toContain(bytes.toString("base64"));
});

test("no file is overwritten, and no link followed", async () => {
  const where = answering("tools/call", { content: [IMAGE] });
  where.write("out/image-1.png", "mine");
  symlinkSync(where.path("elsewhere"), where.path("out/image-2.png"));
  expect((await save(where, "call-tool", "version")).json.content[0].savedTo).toBe(where.path("out/image-3.png"));
  expect([where.read("out/image-1.png"), existsSync(where.path("elsewhere"))]).toEqual(["mine", false]);
});

test("data that is not base64 stays in the output, with a warning", async () => {
  const content = [{ ...IMAGE, data: `data:image/png;base64,${IMAGE.data}` }];
  const where = answering("tools/call", { content });
  const { json, stderr } = await save(where, "call-tool", "version");
  expect([json, stderr]).toEqual([{ content }, "The image is not base64, so it was not saved.\n"]);
  expect(readdirSync(where.path("out"))).toEqual([]);
});

test("a folder that cannot be made fails before the tool runs", async () => {
  const where = project(source(), { out: "a file" });
  expect(await save(where, "call-tool", "version")).toMatchObject({
    code: 1,
    error: expect.stringContaining("Cannot save"),
  });
  expect(where.starts()).toEqual([]);
});

test("a failed write still prints the result", async () => {
  const server = bare(
    `if (method === "tools/call") { fs.rmdirSync("out"); answer({ content: [${JSON.stringify(IMAGE)}] }); }`,
  );
  expect(await save(project(server), "call-tool", "shot")).toMatchObject({
    code: 1,
    json: { content: [IMAGE] },
    error: expect.stringContaining("Cannot write"),
  });
});

test("in a session, the folder is relative to the terminal's", async () => {
  const where = answering("tools/call", { content: [IMAGE] });
  where.write("sub/keep", "");
  await sessionsIn(where).inspect(["ping", "--", ...SERVER]);
  const args = ["inspect", "call-tool", "version", "--session", "s", "-w", where.dir, "--save-dir", "out"];
  const { json } = await run(args, { ...where, dir: where.path("sub") });
  expect(json.content[0].savedTo).toBe(where.path("sub/out/image-1.png"));
  expect([where.read("sub/out/image-1.png"), where.starts().length]).toEqual(["picture", 1]);
});
