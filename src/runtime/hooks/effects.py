# While a spare imports packages: notes what they read, and stops what they would do to the world outside the process.
import os
import sys
from os import fsdecode
from os.path import abspath
from stat import S_ISDIR
from time import time_ns

imports, wrapping = load("imports"), load("wrap")
# The system's own, since the file hook would take our looking for the server's.
listdir, stat = (getattr(sys.modules[os.name], name) for name in ("listdir", "stat"))

# File times come from a clock that ticks this coarsely.
FILE_CLOCK_NS = 10_000_000
HOOK_LOG = os.environ.get("RELOADEROO_HOOK", "").partition("\x1f")[0]
WRITES = {"os." + name for name in ("remove", "rename", "rmdir", "link", "symlink", "truncate", "utime", "chmod", "chown")}
STARTS_WORK = {
    "subprocess.Popen", "os.system", "os.fork", "os.forkpty", "os.exec", "os.spawn", "os.posix_spawn", "os.startfile",
    "_thread.start_new_thread", "_thread.start_joinable_thread", "socket.connect", "socket.sendto",
}

started_at = time_ns()
# What each path was found to be: None, a file's time, True for a folder, or the names in a listed one.
dependencies = {}
refuse = on_code = None


def _state(path, is_listed):
    try:
        stats = stat(path)
        if not S_ISDIR(stats.st_mode):
            return stats.st_ctime_ns
        # Editors and Python itself leave files about.
        names = listdir(path) if is_listed else ()
        return not is_listed or {name for name in names if name[0] != "." and name[-1] != "~" and name != "__pycache__"}
    except (OSError, ValueError):
        return None


def depend_on(target, is_listed=False):
    if not isinstance(target, (str, bytes, os.PathLike)):
        return
    path = abspath(fsdecode(target))
    in_runtime = path.startswith(imports.standard_library) and not path.startswith(tuple(imports.install_folders))
    if in_runtime or path.endswith(".pyc") or path.startswith(("/proc/", "/sys/", "/dev/")):
        return
    # An installer changes the top folder, or else a file that was loaded.
    if is_listed and imports.package_of(path):
        return
    if is_listed or path not in dependencies:
        dependencies[path] = _state(path, is_listed)


def changed_dependency(paths):
    """A path that is no longer what the packages found. A recent file may have changed before it was noted."""
    for path in paths:
        state = dependencies[path]
        if (type(state) is int and state > started_at - FILE_CLOCK_NS) or _state(path, type(state) is set) != state:
            return path


def _is_scratch(path):
    """Bytecode, the file hook's log, and the file with which `tempfile` tries a folder, are nothing that a program sees."""
    frame = sys._getframe()
    while frame and frame.f_code.co_name != "_get_default_tempdir":
        frame = frame.f_back
    return frame or "__pycache__" in str(path) or path in (os.devnull, HOOK_LOG) or type(path) is int


def _audit(event, args):
    if not refuse:
        return
    if event == "open" and not args[2] & (os.O_WRONLY | os.O_RDWR | os.O_CREAT):
        depend_on(args[0])
    elif event in ("os.listdir", "os.scandir"):
        if sys._getframe(1).f_code is not _state.__code__:
            depend_on(args[0] or ".", True)
    elif event == "os.mkdir" and _state(args[0], False):
        depend_on(args[0])
    elif event in WRITES or event in ("open", "os.mkdir") or (event == "sqlite3.connect" and args[0] != ":memory:"):
        if not _is_scratch(args[0]):
            refuse(f"it writes {args[0]}")
    # The interpreter has yet to find the script's folder from this one.
    elif event == "os.chdir":
        refuse("it changes the folder")
    # Binding to any free port takes nothing from the running server. urllib3 does that to test for IPv6.
    elif event in STARTS_WORK or (event == "socket.bind" and args[1][1:2] != (0,)):
        refuse(f"it starts work outside its import ({event})")
    elif event == "exec" or (event == "import" and args[1]):
        on_code(args[0], args[1] if event == "import" else getattr(args[0], "co_filename", "<"))


def _noting_probes(original):
    def wrapper(*args, **options):
        if refuse and args:
            depend_on(args[0])
        return original(*args, **options)

    return wrapper


def watch(on_effect, on_code_file):
    """`on_effect` is called before each effect, and must end the process. Returns a function that stops watching."""
    global refuse, on_code
    originals = {name: getattr(os, name) for name in ("stat", "lstat", "access")}
    for name in originals:
        wrapping.wrap(os, name, _noting_probes)
    wrappers = {name: getattr(os, name) for name in originals}
    # An audit hook cannot be removed, so it does nothing once `refuse` is unset.
    sys.addaudithook(_audit)
    refuse, on_code = on_effect, on_code_file

    def stop():
        global refuse
        refuse = None
        for name, original in originals.items():
            if getattr(os, name) is wrappers[name]:
                setattr(os, name, original)

    return stop
