import trace from "./hooks/build-trace.cjs" with { type: "text" };
import nodeChanges from "./hooks/changes.cjs" with { type: "text" };
import nodeEffects from "./hooks/effects.cjs" with { type: "text" };
import pythonEffects from "./hooks/effects.py" with { type: "text" };
import nodeFiles from "./hooks/files.cjs" with { type: "text" };
import pythonFiles from "./hooks/files.py" with { type: "text" };
import nodeImports from "./hooks/imports.cjs" with { type: "text" };
import pythonImports from "./hooks/imports.py" with { type: "text" };
import pythonListening from "./hooks/listening.py" with { type: "text" };
import nodeEntry from "./hooks/preload.cjs" with { type: "text" };
import nodeReport from "./hooks/report.cjs" with { type: "text" };
import pythonReport from "./hooks/report.py" with { type: "text" };
import pythonEntry from "./hooks/sitecustomize.py" with { type: "text" };
import nodeSpare from "./hooks/spare.cjs" with { type: "text" };
import pythonSpare from "./hooks/spare.py" with { type: "text" };
import pythonStdio from "./hooks/stdio.py" with { type: "text" };
import compiler from "./hooks/tsc-compiler.cjs" with { type: "text" };
import recheck from "./hooks/tsc-recheck.cjs" with { type: "text" };
import resident from "./hooks/tsc-resident.cjs" with { type: "text" };
import nodeWrap from "./hooks/wrap.cjs" with { type: "text" };
import pythonWrap from "./hooks/wrap.py" with { type: "text" };
import pythonWrites from "./hooks/writes.py" with { type: "text" };

/** The text of each hook file, by name. */
export const SOURCES: Record<string, string> = {
  "build-trace.cjs": trace,
  "tsc-compiler.cjs": compiler,
  "tsc-recheck.cjs": recheck,
  "tsc-resident.cjs": resident,
  "changes.cjs": nodeChanges,
  "effects.cjs": nodeEffects,
  "effects.py": pythonEffects,
  "files.cjs": nodeFiles,
  "files.py": pythonFiles,
  "imports.cjs": nodeImports,
  "imports.py": pythonImports,
  "listening.py": pythonListening,
  "preload.cjs": nodeEntry,
  "report.cjs": nodeReport,
  "report.py": pythonReport,
  "sitecustomize.py": pythonEntry,
  "spare.cjs": nodeSpare,
  "spare.py": pythonSpare,
  "stdio.py": pythonStdio,
  "wrap.cjs": nodeWrap,
  "wrap.py": pythonWrap,
  "writes.py": pythonWrites,
};
