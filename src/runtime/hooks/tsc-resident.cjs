// The resident compiler: `node tsc-resident.cjs <lib/tsc.js> <arguments of tsc>`. Each line on stdin, `build` or `dry`,
// is answered with a line of JSON. On meeting anything that it cannot do as tsc would, it ends.
const { createInterface } = require("node:readline");
const trace = require("./build-trace.cjs");
const { loadCompiler } = require("./tsc-compiler.cjs");

const IDLE_LIMIT_MS = 15 * 60_000;
/** The server and its spare start first. */
const WARM_UP_AFTER_MS = 250;
/** The JIT gains little from more. */
const WARM_UP_ROUNDS = 30;
/** A build waits for the round under way, so rounds run only while the next save is still unlikely. */
const WARM_UP_WINDOW_MS = 1500;

const [script, ...args] = process.argv.slice(2);
const compiler = loadCompiler(script, args);
const idle = setTimeout(() => process.exit(0), IDLE_LIMIT_MS);
let rounds = 0;
let next;

function warmUp(until) {
  if (!compiler.prepareOneFile()) {
    if (rounds >= WARM_UP_ROUNDS || performance.now() > until || !compiler.rehearse()) return;
    rounds++;
  }
  next = setTimeout(warmUp, 0, until);
}

createInterface({ input: process.stdin })
  .on("close", () => process.exit(0))
  .on("line", (line) => {
    clearTimeout(next);
    trace.reset();
    const result = compiler.run({ isDry: line === "dry" });
    trace.flush();
    process.stdout.write(`${JSON.stringify(result)}\n`);
    idle.refresh();
    next = setTimeout(() => warmUp(performance.now() + WARM_UP_WINDOW_MS), WARM_UP_AFTER_MS);
  });
process.removeListener("exit", trace.flush);
