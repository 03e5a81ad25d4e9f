// Node loads this with --require. Every descendant of a server does too, so it must load in any version.
if (!process.versions.bun && !process.versions.deno) {
  if (process.env.RELOADEROO_HOOK && Number.parseInt(process.versions.node, 10) >= 18) {
    try {
      require("./files.cjs");
    } catch (_error) {
      // The process runs untracked, and never says otherwise.
    }
  }
  // A launcher such as tsx gets this file through NODE_OPTIONS alone. The server has it among its flags.
  const at = process.execArgv.indexOf(__filename);
  if (at > 0 && process.env.RELOADEROO_WARM && require("node:worker_threads").isMainThread) {
    const settings = JSON.parse(process.env.RELOADEROO_WARM);
    delete process.env.RELOADEROO_WARM;
    process.execArgv.splice(at - 1, 2);
    require("./spare.cjs").attach(settings);
  }
}
