import trace from "./hooks/build-trace.cjs" with { type: "text" };
import compiler from "./hooks/tsc-compiler.cjs" with { type: "text" };
import recheck from "./hooks/tsc-recheck.cjs" with { type: "text" };
import resident from "./hooks/tsc-resident.cjs" with { type: "text" };

/** The scripts that builds run. */
export const BUILD_SOURCES = {
  "build-trace.cjs": trace,
  "tsc-compiler.cjs": compiler,
  "tsc-recheck.cjs": recheck,
  "tsc-resident.cjs": resident,
};
