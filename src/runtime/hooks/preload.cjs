// Node loads this with --require. Every descendant of a server does too, so it must load in any version.
if (!process.versions.bun && !process.versions.deno) {
  if (process.env.RELOADEROO_HOOK && Number.parseInt(process.versions.node, 10) >= 18) {
    try {
      require("./files.cjs");
    } catch (_error) {
      // The process runs untracked, and never says otherwise.
    }
  }
  const [role, seenFile, nodeOptions, entry, ...skip] = process.env.RELOADEROO_WARM?.split("\x1f") ?? [];
  // Launchers such as npm and tsx load this file too. The server is the process that runs the entry point.
  if (entry && process.argv[1] === require("node:path").resolve(entry) && require("node:worker_threads").isMainThread) {
    delete process.env.RELOADEROO_WARM;
    if (nodeOptions) process.env.NODE_OPTIONS = nodeOptions.slice(1);
    else delete process.env.NODE_OPTIONS;
    if (role === "spare") require("./spare.cjs").attach(require("node:path").dirname(seenFile), skip);
    else require("./wrap.cjs").guarded(() => require("node:fs").writeFileSync(seenFile, ""));
  }
}
