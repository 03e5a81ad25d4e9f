/** What is done differently on Windows, as plain functions that can be tested anywhere. */
import { win32 } from "node:path";

/** They keep the files that they run open, so a build cannot replace them. */
const LOCKING_LAUNCHERS = /^(cargo|dotnet|java|uv)(\.exe)?$/i;
/** Programs inside the project that its build does not replace, unlike the other scripts of a venv. */
const TOOLS = /(^|\\)(node_modules\\|\.?v?env\\Scripts\\pythonw?(\.exe)?$)/i;

/** Whether the old server must stop before the build, because the system will not let its files be replaced. */
export function locksItsBuild(platform: NodeJS.Platform, { program, cwd }: { program: string; cwd: string }): boolean {
  if (platform !== "win32") return false;
  if (LOCKING_LAUNCHERS.test(win32.basename(program))) return true;
  const path = win32.relative(cwd, win32.resolve(cwd, program));
  return /[\\/]/.test(program) && !path.startsWith("..") && !win32.isAbsolute(path) && !TOOLS.test(path);
}

/** Process creation times come from a coarse clock. */
const CLOCK_SLACK_MS = 50;

/**
 * PowerShell that kills what is left of a tree. Windows keeps a dead parent's id but reuses ids at once, so a child
 * counts only if it was created while that id was its parent's.
 */
export const killTreeScript = (root: number, spawnedFromMs: number, spawnedByMs: number): string => `
$all = Get-CimInstance Win32_Process
function Born($p) { ([DateTimeOffset]$p.CreationDate).ToUnixTimeMilliseconds() }
function Sweep($id, $from, $by) {
  $holder = $all | Where-Object { $_.ProcessId -eq $id }
  $until = [long]::MaxValue
  if ($holder -and (Born $holder) -gt $by) { $until = Born $holder }
  elseif ($holder) { Stop-Process -Id $id -Force -ErrorAction SilentlyContinue }
  $all | Where-Object { $_.ParentProcessId -eq $id -and (Born $_) -ge $from -and (Born $_) -lt $until } |
    ForEach-Object { Sweep $_.ProcessId (Born $_) (Born $_) }
}
Sweep ${root} ${spawnedFromMs - CLOCK_SLACK_MS} ${spawnedByMs + CLOCK_SLACK_MS}`;

/**
 * Arguments for a `cmd.exe` that waits for the end of its input and then runs `script`. There are two shells, because
 * Node's own children die with it, and theirs do not.
 */
export function watchdogArguments(script: string): string[] {
  const encoded = Buffer.from(script, "utf16le").toString("base64");
  return ["/d", "/c", `cmd /d /c "set /p line= & powershell -NoProfile -NonInteractive -EncodedCommand ${encoded}"`];
}
