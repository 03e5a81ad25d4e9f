import { chmodSync, mkdirSync, readFileSync, renameSync, rmSync, utimesSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { COMMAND, run, startProcess, textOf } from "./support/command.ts";
import { dev, initialised, stateful, until } from "./support/dev.ts";
import { NODE, project, SERVER, source } from "./support/project.ts";
import { proxy, rawClient, rawProxy } from "./support/raw-client.ts";

const RELEASED_CONFIG = readFileSync(new URL("fixtures/released/reloaderoo.toml", import.meta.url), "utf8");

describe.each([
  ["the config that init writes", initialised],
  [
    "the config that 2.0.0's init wrote",
    async (files, { flags = [] } = {}) => {
      const where = project(null, { "reloaderoo.toml": RELEASED_CONFIG, ...files });
      return { where, client: await dev(where, flags) };
    },
  ],
])("with %s", (_, open) => {
  test("a file that the server read is saved during each of six calls: they finish, and the next sees it", async () => {
    const files = { "server.mjs": stateful('read("prompt.md")'), "prompt.md": "v0" };
    const { where, client } = await open(files, { flags: ["--drain-timeout", "0"] });
    for (let round = 1; round <= 6; round++) {
      const slow = client.evaluate(`${until(`go-${round}`)} return answer`);
      await where.reached("run", 2 * round - 1);
      where.write("prompt.md", `v${round}`);
      const next = client.answer();
      await expect.poll(() => client.stderr.match(/Reloading: prompt\.md changed/g)).toHaveLength(round);
      where.release(`go-${round}`);
      expect([await slow, await next]).toEqual([`v${round - 1}`, `v${round}`]);
    }
  });

  test.each(["prompts/a.j2", "settings.ini", ".env.development", "config.json", "local/deep/a", ".config/b.yaml"])(
    "a save of %s, which the server read, gives its new content",
    async (file) => {
      const files = { "server.mjs": stateful(`read("${file}")`), [file]: "0", ".gitignore": "config.json\nlocal\n" };
      const { where, client } = await open(files);
      for (const content of ["1", "2"]) {
        where.write(file, content);
        expect(await client.answer()).toBe(content);
      }
      where.write("next.tmp", "3");
      renameSync(where.path("next.tmp"), where.path(file));
      expect(await client.answer()).toBe("3");
    },
  );

  test.each([
    ["in the call", 'fs.writeFileSync("data.json", String(count));'],
    ["after the call", 'setTimeout(() => fs.promises.writeFile("data.json", String(count)), 50);'],
    ["on a timer", 'globalThis.timer ??= setInterval(() => fs.writeFileSync("data.json", String(Math.random())), 5);'],
    ["by a rename", 'fs.writeFileSync("data.new", String(count)); fs.renameSync("data.new", "data.json");'],
    ["through a stream", '(globalThis.out ??= fs.createWriteStream("data.json", { flags: "a" })).write("x");'],
  ])("a data file that the server reads, and writes %s, costs it no memory", async (_, write) => {
    const { where, client } = await open({ "server.mjs": stateful('read("data.json")'), "data.json": "start" });
    for (const expected of ["1", "2", "3"]) {
      const before = where.read("data.json");
      expect(await client.evaluate(`count++; ${write} return count`)).toBe(expected);
      await expect.poll(() => where.read("data.json")).not.toBe(before);
    }
    expect([await client.count(), where.starts().length]).toEqual(["4", 1]);
  });

  test("a file that the server has not read, and a database or a log, reload nothing", async () => {
    const { where, client } = await open({ "server.mjs": stateful('read("src/app.db")'), "src/app.db": "0" });
    await client.count();
    for (const file of ["README.md", "src/notes.txt", ".vscode/settings.json", ".claude/hook.js", "a.log"])
      where.write(file, "x");
    for (const suffix of ["", "-wal", "-shm", "-journal"]) where.write(`src/app.db${suffix}`, "x");
    expect(await client.count()).toBe("2");
  });

  test("with no hook, any file reloads before the next call, and the log says how to ignore it", async () => {
    const files = { "server.mjs": stateful('read("prompts/a.j2")'), "prompts/a.j2": "old" };
    const { where, client } = await open(files, { flags: ["--no-hooks"] });
    expect(await client.evaluate("return process.env.NODE_OPTIONS")).toBe("undefined");
    where.write("prompts/a.j2", "new");
    expect(await client.answer()).toBe("new");
    await client.logged(/Reloading: prompts\/a\.j2 changed.*ignore = \["\.\/prompts\/a\.j2"\]/);
  });
});

test.each(["quick", "slow"])(
  "a %s hand edit of a file that the server also writes is an edit, even back to what it was",
  async (speed) => {
    const { where, client } = await initialised({ "server.mjs": stateful('read("data.json")'), "data.json": "a" });
    for (let round = 0; round < 10; round++) {
      const pid = await client.evaluate('fs.writeFileSync("data.json", "b"); return process.pid');
      where.write("data.json", "");
      // Elapsed time is what is tested: the file stays empty for longer than a burst of saves lasts.
      if (speed === "slow") await pause(50);
      where.write("data.json", "a");
      expect(await client.pid()).not.toBe(pid);
    }
  },
);

test.each([[[]], [["--no-hooks"]]])("a long call that writes a file first is not ended by it: %j", async (flags) => {
  const { where, client } = await initialised(
    { "server.mjs": stateful() },
    { flags: [...flags, "--drain-timeout", "0"] },
  );
  const long = client.evaluate(`fs.writeFileSync("export.csv", "a,b"); ${until("go")} return "done"`);
  await expect.poll(() => where.read("export.csv")).toBe("a,b");
  const next = client.answer();
  if (flags.length > 0) await client.logged(/Reloading: export\.csv changed/);
  else await next;
  where.release("go");
  expect([await long, await next]).toEqual(["done", "one"]);
});

test("only a save of source ends an open call, and the error names the file", async () => {
  const files = { "server.mjs": stateful('read("a.md")'), "a.md": "" };
  const { where, client } = await initialised(files, { flags: ["--drain-timeout", "0"] });
  const open = client.evaluate(until("never"));
  await where.reached("run");
  where.write("a.md", "edit");
  await client.logged(/Reloading: a\.md changed/);
  where.write("lib/util.js", "// edit");
  expect(await open).toContain("The call was interrupted by a reload: lib/util.js changed.");
  expect(await client.answer()).toBe("edit");
});

test.each([[[]], [["--poll"]]])("chmod, touch and a save of the same content restart nothing: %j", async (flags) => {
  const { where, client } = await initialised({ "server.mjs": stateful('read("a.md")'), "a.md": "a" }, { flags });
  await client.count();
  for (const file of ["server.mjs", "a.md", "package.json", "reloaderoo.toml"]) {
    chmodSync(where.path(file), 0o600);
    utimesSync(where.path(file), 1e9, 1e9);
    where.write(file, where.read(file));
    where.write("next.tmp", where.read(file));
    renameSync(where.path("next.tmp"), where.path(file));
  }
  expect(await client.count()).toBe("2");
});

test.each(["prompts", "ignored"])(
  "a file that joins or leaves %s/, which the server listed, reloads it",
  async (dir) => {
    const files = { "server.mjs": stateful(`fs.readdirSync("${dir}")`), [`${dir}/a.md`]: "", ".gitignore": "ignored" };
    const { where, client } = await initialised(files);
    expect(await client.answer()).toBe("a.md");
    where.write(`${dir}/b.md`, "");
    expect(await client.answer()).toBe("a.md,b.md");
    rmSync(where.path(`${dir}/a.md`));
    expect(await client.answer()).toBe("b.md");
  },
);

test.each([
  ["plugins", []],
  ["ignored", []],
  ["ignored", ["--poll"]],
])(
  "a folder that joins or leaves %s/ reloads the server that listed it, unless it did that: %j",
  async (dir, flags) => {
    const files = { "server.mjs": stateful(`fs.readdirSync("${dir}")`), [`${dir}/a/x`]: "", ".gitignore": "ignored" };
    const { where, client } = await initialised(files, { flags });
    expect(await client.answer()).toBe("a");
    mkdirSync(where.path(`${dir}/b`));
    expect(await client.answer()).toBe("a,b");
    rmSync(where.path(`${dir}/a`), { recursive: true });
    expect(await client.answer()).toBe("b");
    const pid = await client.pid();
    const own = [
      `fs.mkdirSync("${dir}/c/d", { recursive: true })`,
      `fs.mkdtempSync("${dir}/e")`,
      `fs.rmdirSync("${dir}/b")`,
    ];
    for (const code of own) await client.evaluate(code);
    expect(await client.pid()).toBe(pid);
  },
);

test("a manifest or a lockfile at the repository's root reloads a server beneath it", async () => {
  const files = { "server.mjs": stateful(), "../.git/HEAD": "", "../package-lock.json": "{}", "../README.md": "" };
  const { where, client } = await initialised(files);
  await client.count();
  where.write("../README.md", "new");
  expect(await client.count()).toBe("2");
  where.write("../package-lock.json", '{"packages":{}}');
  expect(await client.count()).toBe("1");
});

test("a file that joins an ignored folder just after a call first listed it reloads the server", async () => {
  const { where, client } = await initialised({ "server.mjs": stateful(), "local/a": "", ".gitignore": "local" });
  const pid = await client.evaluate('fs.readdirSync("local"); return process.pid');
  where.write("local/b", "");
  expect(await client.pid()).not.toBe(pid);
});

test("a file that the server looked for in vain reloads it when it appears", async () => {
  const answer = 'fs.existsSync("local/x.json") ? read("local/x.json") : "default"';
  const { where, client } = await initialised({ "server.mjs": stateful(answer), ".gitignore": "local" });
  expect(await client.answer()).toBe("default");
  where.write("local/x.json", "mine");
  expect(await client.answer()).toBe("mine");
});

test("a file that is first read in a call counts from then on, unless it is ignored or outside the project", async () => {
  const files = { "server.mjs": stateful(), "a.txt": "", "b.txt": "", "../c.txt": "" };
  const { where, client } = await initialised(files, { flags: ["--ignore", "b.txt"] });
  await client.evaluate('read("a.txt"); read("b.txt"); read("../c.txt")');
  for (const file of ["b.txt", "../c.txt"]) where.write(file, "x");
  expect([await client.count(), where.starts().length]).toEqual(["1", 1]);
  where.write("a.txt", "x");
  expect([await client.count(), where.starts().length]).toEqual(["1", 2]);
});

test("the last of 3,000 files that one call read counts too", async () => {
  const names = Array.from({ length: 3000 }, (_, index) => [`cache/${index}`, ""]);
  const files = { "server.mjs": stateful(), ".gitignore": "cache", ...Object.fromEntries(names) };
  const { where, client } = await initialised(files);
  const pid = await client.evaluate('for (let n = 0; n < 3000; n++) read("cache/" + n); return process.pid');
  expect(await client.pid()).toBe(pid);
  where.write("cache/2999", "x");
  expect(await client.pid()).not.toBe(pid);
});

test("a database that the user names reloads the server", async () => {
  const { where, client } = await initialised({ "server.mjs": stateful() }, { flags: ["--watch", "app.db"] });
  const pid = await client.pid();
  where.write("app.db", "x");
  expect(await client.pid()).not.toBe(pid);
});

test("with no hook, a list gets the saved file too, and the client is told only if the lists changed", async () => {
  const files = { "server.mjs": stateful('read("a.txt")'), "a.txt": "old" };
  const { where, client } = await initialised(files, { flags: ["--no-hooks"] });
  const description = async () => (await client.request("tools/list")).result.tools[0].description;
  expect(await description()).toBe("old");
  where.write("other.txt", "x");
  expect([await description(), await client.answer(), where.starts().length]).toEqual(["old", "old", 2]);
  expect(client.notifications("tools/list_changed")).toHaveLength(0);
  where.write("a.txt", "new");
  expect(await description()).toBe("new");
  await client.next(({ method }) => method === "notifications/tools/list_changed");
});

test("two reloaderoos whose servers read and write one file at their start leave each other alone", async () => {
  const before = 'fs.writeFileSync("starts.json", fs.readFileSync("starts.json") + "x");';
  const { where, client } = await initialised({ "server.mjs": stateful("0", before), "starts.json": "" });
  await client.count();
  const second = await dev(where);
  expect([await second.count(), await client.count(), await second.count()]).toEqual(["1", "2", "2"]);
  expect(where.starts()).toHaveLength(2);
});

test("with no hook, a source that each start rewrites fails the calls, until it is ignored", async () => {
  const before = 'fs.writeFileSync("stamp.js", "//" + Math.random());';
  const files = { "server.mjs": stateful('"up"', before), "stamp.js": "//" };
  const { where, client } = await initialised(files, { flags: ["--no-hooks", "--no-auto-restart"] });
  expect(await client.answer()).toMatch(
    /stamp\.js keeps changing while the server starts.*ignore = \["\.\/stamp\.js"\]/s,
  );
  where.write("reloaderoo.toml", where.read("reloaderoo.toml").replace(/ignore = .*/, 'ignore = ["./stamp.js"]'));
  expect(await client.answer()).toBe("up");
});

test.each([
  ["npm start", ["npm", "--silent", "start"]],
  ["a shell", ["sh", "-c", `"${NODE}" server.mjs`]],
])("the hook reaches through %s, and the user's NODE_OPTIONS stay", async (_, command) => {
  const where = project(stateful('read("a.txt") + globalThis.own'), {
    "package.json": '{"scripts":{"start":"node server.mjs"}}',
    "own.cjs": 'globalThis.own = "!";',
    "a.txt": "old",
  });
  const env = { NODE_OPTIONS: "--require ./own.cjs" };
  const client = await proxy(where, ["--watch", "server.mjs"], { command, env });
  expect(await client.text("run", { code: "return answer" })).toBe("old!");
  where.write("a.txt", "new");
  expect(await client.text("run", { code: "return answer" })).toBe("new!");
  expect(client.stderr).not.toContain("No hook");
});

test("a hook in the launcher alone counts as none, and the log says so", async () => {
  const where = project(stateful('read("a.txt")'), {
    "package.json": '{"scripts":{"start":"NODE_OPTIONS= node server.mjs"}}',
    "reloaderoo.toml": '[run]\ncommand = "npm"\nargs = ["--silent", "start"]',
    "a.txt": "old",
  });
  const client = await dev(where);
  await client.logged(/No hook reports from the server/);
  where.write("a.txt", "new");
  expect(await client.answer()).toBe("new");
});

test("a server that may not load the hook is started without it", async () => {
  const flag = process.allowedNodeEnvironmentFlags.has("--permission") ? "--permission" : "--experimental-permission";
  const server = stateful('read("a.txt")').replace(/import { note }.*/, "const note = () => {};");
  const where = project(server, {
    "start.sh": `exec "${NODE}" ${flag} --allow-fs-read="$PWD/*" server.mjs`,
    "reloaderoo.toml": '[run]\ncommand = "sh"\nargs = ["start.sh"]',
    "a.txt": "old",
  });
  const client = await dev(where);
  expect(await client.answer(), client.stderr).toBe("old");
  await client.logged(/The server cannot run with reloaderoo's hook/);
  where.write("a.txt", "new");
  expect(await client.answer()).toBe("new");
});

test("proxy without watching, and hooks = false, inject nothing", async () => {
  const code =
    "return Object.keys(process.env).filter((name) => /^(NODE_OPTIONS|PYTHONPATH|RELOADEROO_HOOK)$/.test(name))";
  const where = project(stateful(), {
    "reloaderoo.toml": `hooks = false\n[run]\ncommand = ${JSON.stringify(NODE)}\nargs = ["server.mjs"]`,
  });
  expect(await (await proxy(where)).text("run", { code })).toBe("");
  expect(await (await dev(where)).evaluate(code)).toBe("");
  expect(await (await dev(where, ["--hooks"])).evaluate(code)).toContain("RELOADEROO_HOOK");
});

test.runIf(process.platform === "linux").each([
  ["a save that is lost in it reloads", "two"],
  ["without a save nothing reloads", "one"],
])("when the system's events overflow, %s", async (_, version) => {
  const where = project(source(), { ".gitignore": "*.cache\n" });
  const client = await proxy(where, ["--watch", "."]);
  await client.call("version");
  client.child.kill("SIGSTOP");
  try {
    for (let index = 0; index < 9000; index++) where.write(`${index}.cache`, "x");
    where.edit({ ...(version === "two" && { version }) });
  } finally {
    client.child.kill("SIGCONT");
  }
  expect([await client.text("version"), where.starts().length]).toEqual([version, version === "two" ? 2 : 1]);
});

test("our own stderr, sent into the project, causes no reload", async () => {
  const where = project();
  const client = await rawClient(
    startProcess(["sh", "-c", 'exec "$@" 2> err.txt', "sh", ...COMMAND, "--watch", ".", ...SERVER], where),
  ).initialize();
  await client.call("version");
  await client.call("version");
  expect(where.starts()).toHaveLength(1);
});

test("--dry-run shows what a change of each file would do", async () => {
  const where = project(source(), {
    "package.json": '{"main":"server.mjs"}',
    ".gitignore": "local.json",
    ...Object.fromEntries(
      ["README.md", "local.json", "app.db", "prompts/a.md", "node_modules/a/b.js", "notes/a.md"].map((name) => [
        name,
        "",
      ]),
    ),
  });
  const { stderr } = await run(["dev", "--dry-run", "--watch", "prompts", "--ignore", "notes"], where);
  expect(
    stderr
      .slice(stderr.indexOf("Watching:"))
      .split("\n  ")
      .sort()
      .map((line) => line.trim()),
  ).toEqual([
    "Hook: yes",
    "Not watched (database or log): app.db",
    "Not watched (ignored): notes/",
    "Not watched (installed or cached): node_modules/",
    "Not watched unless read (hidden): .gitignore",
    "Not watched unless read (ignored by git): local.json",
    "Reloads at once: package.json, server.mjs",
    "Reloads before the next call: prompts/a.md",
    "Reloads if the server read it: README.md",
    "Watching:",
  ]);
});

describe("a call that is paused to ask for input", () => {
  /** It seals its state with its process id, as SDKs do with a key of the process. */
  const sealing = (version) => `import { createInterface } from "node:readline";
    createInterface({ input: process.stdin }).on("line", (line) => {
      const { id, method, params } = JSON.parse(line);
      const send = (body) => console.log(JSON.stringify({ jsonrpc: "2.0", id, ...body }));
      const requestState = String(process.pid);
      if (method !== "tools/call") send({ result: { supportedVersions: ["2026-07-28"], capabilities: {} } });
      else if (!params.requestState) send({ result: { resultType: "input_required", requestState } });
      else if (params.requestState !== requestState) send({ error: { code: -32602, message: "Invalid requestState" } });
      else send({ result: { resultType: "complete", content: [{ type: "text", text: "${version}" }] } });
    });`;

  async function pausedAcrossASave(flags) {
    const where = project(sealing("one"));
    const client = rawProxy(where, ["--watch", ".", "--name", "x", ...flags], { stateless: true });
    const round = async (state) => (await client.request("tools/call", { name: "x_ask", ...state })).result;
    const { requestState } = await round();
    where.edit(sealing("two"));
    return { client, round, requestState };
  }

  test("finishes on the server that began it, and the reload follows", async () => {
    const { client, round, requestState } = await pausedAcrossASave(["--drain-timeout", "300000"]);
    const next = round();
    await client.logged(/Reloading: server\.mjs changed/);
    expect(textOf(await round({ requestState }))).toBe("one");
    expect(textOf(await round({ requestState: (await next).requestState }))).toBe("two");
  });

  test("fails as interrupted past the drain's limit", async () => {
    const { round, requestState } = await pausedAcrossASave(["--drain-timeout", "50"]);
    await round();
    expect(textOf(await round({ requestState }))).toContain("interrupted by a reload: server.mjs changed");
  });
});

test("a save of the same content restarts nothing, also in a file that git ignores or that was only just read", async () => {
  const files = { "server.mjs": stateful('read("a.json")'), "a.json": "a", "b.txt": "b", ".gitignore": "a.json" };
  const { where, client } = await initialised(files);
  await client.count();
  where.write("a.json", "a");
  await client.evaluate('read("b.txt")');
  where.write("b.txt", "b");
  expect([await client.count(), where.starts().length]).toEqual(["2", 1]);
});

test("a server that first reads a file while it writes it is not restarted", async () => {
  const { where, client } = await initialised({ "server.mjs": stateful() });
  await client.evaluate(
    'const out = fs.openSync("data.json", "w"); read("data.json"); fs.writeSync(out, "x"); fs.closeSync(out)',
  );
  expect([await client.count(), where.starts().length]).toEqual(["1", 1]);
});

test.skipIf(process.platform === "win32")(
  "a server that read a file between an edit and its undoing is restarted",
  async () => {
    const { where, client } = await initialised({ "server.mjs": stateful(), "a.txt": "kept" });
    const reading = client.evaluate(`${until("go")} globalThis.text = read("a.txt"); note({ event: "read" })`);
    await where.reached("run");
    client.child.kill("SIGSTOP");
    try {
      where.write("a.txt", "undone");
      where.release("go");
      await expect.poll(() => where.journal().at(-1).event).toBe("read");
      where.write("a.txt", "kept");
    } finally {
      client.child.kill("SIGCONT");
    }
    await reading;
    await client.logged(/Reloading: a\.txt changed/);
    expect(await client.evaluate('return globalThis.text ?? read("a.txt")')).toBe("kept");
  },
);

test("a file that a server makes in one call and removes in the next restarts neither it nor its twin", async () => {
  const { where, client } = await initialised({ "server.mjs": stateful('fs.readdirSync(".")') });
  const twin = await dev(where);
  await twin.count();
  for (const [index, code] of ['fs.writeFileSync("job.lock", "x")', 'fs.rmSync("job.lock")'].entries()) {
    await client.evaluate(code);
    expect([await client.count(), await twin.count()]).toEqual([String(index + 1), String(index + 2)]);
  }
});

test("a slow save of the same content restarts nothing, and a file that stays empty does", async () => {
  const { where, client } = await initialised({ "server.mjs": stateful('read("a.md")'), "a.md": "a" });
  await client.count();
  where.write("a.md", "");
  // Elapsed time is what is tested: longer than a burst of saves, and shorter than an emptied file is given.
  await pause(50);
  where.write("a.md", "a");
  expect(await client.count()).toBe("2");
  where.write("a.md", "");
  await client.logged(/Reloading: a\.md changed/);
  expect(await client.answer()).toBe("");
});
