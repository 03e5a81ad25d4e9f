import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { run } from "./support/command.ts";
import { project, SERVER } from "./support/project.ts";
import { bare } from "./support/servers.ts";

const json = JSON.stringify;
const uri = "skill://tides/SKILL.md";
const text =
  "---\r\nname: tides\r\ndescription: >-\r\n  Marées,\r\n  hourly\r\nmetadata: { rank: 1.0 }\r\n---\r\nBody\r\n";
const frontmatter = { metadata: { rank: 1 }, name: "tides", description: "Marées, hourly" };
const digest = `sha256:${createHash("sha256").update(text).digest("hex")}`;
const size = Buffer.byteLength(text);

/** Reads `content` from a server that lists `skill` on its second page, or refuses to list if there is none. */
function read(content, skill, extensions = { "io.modelcontextprotocol/skills": {} }) {
  const server = bare(`
    hello.capabilities.extensions = ${json(extensions)};
    const skill = ${json(skill)};
    if (method === "resources/read") answer({ contents: [${json({ uri, ...content })}] });
    if (method === "skills/list" && !skill) write({ id, error: { code: -32603, message: "Broken" } });
    else if (method === "skills/list") answer(params?.cursor ? { skills: [skill] } : { skills: [], nextCursor: "2" });`);
  return run(["inspect", "read-resource", uri, "--era", "handshake", "--", ...SERVER], project(server));
}

const listed = { uri, frontmatter, resources: [{ uri, digest, size }] };

test.each([
  ["as text", { text }, listed],
  ["as a blob", { blob: Buffer.from(text).toString("base64") }, listed],
  ["with dynamic content", { text: `${text}More` }, { ...listed, resources: "dynamic" }],
  ["that is not listed", { text }, { uri: "skill://winds/SKILL.md" }],
])("a skill's file is read %s", async (_, content, skill) => {
  const { code, json, stderr } = await read(content, skill);
  expect([code, json], stderr).toEqual([0, { contents: [{ uri, ...content }] }]);
});

test.each([
  [/digest is \S+, but is listed as "sha256:/, text.replace("Body", "Bodz"), listed],
  [`size is ${size}, but is listed as 1`, text, { ...listed, resources: [{ uri, digest, size: 1 }] }],
  ['frontmatter.name is "tides", but is listed as absent', text, { ...listed, frontmatter: {} }],
  ["frontmatter.name is absent", "---\nname: [\n---\n", { ...listed, resources: "dynamic" }],
  ["digest is ", "other", { ...listed, uri: "skill://outer/SKILL.md" }],
])("it is printed and refused when %s", async (complaint, text, skill) => {
  const { code, json, error } = await read({ text }, skill);
  expect([code, json]).toEqual([1, { contents: [{ uri, text }] }]);
  expect(error).toMatch(complaint);
});

test("a server that cannot list its skills is still read, and one without the extension is not asked", async () => {
  expect(await read({ text })).toMatchObject({ code: 0, stderr: expect.stringContaining("was not verified") });
  expect(await read({ text }, undefined, {})).toMatchObject({ code: 0, stderr: "" });
});
