# Decides which paths matter, and appends `kind \t run \t state \t path \0` records about them to the log. The functions
# of `os` are imported by name here, before they are wrapped. No public function raises.
import os
from _thread import RLock, start_new_thread
from os import close, fsdecode, fspath, getcwd, scandir, sep, stat, write
from os import open as open_descriptor
from os.path import abspath, islink, join
from stat import S_ISDIR, S_ISREG
from time import sleep, time_ns
from _io import FileIO

MAX_HASHED_BYTES = 64 * 1024
READS_BEFORE_BATCHING = 100
BATCH_SECONDS = 0.05
EXCLUDED = frozenset(("node_modules", "site-packages", "dist-packages", ".git", "__pycache__"))
APPEND = os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0)

log, role, mark, *roots = os.environ["RELOADEROO_HOOK"].split("\x1f")
run = next((name for name in os.environ if name.startswith(mark)), "")
prefixes = [join(root, "") for root in roots]
tracks_reads = role == "server"

lock = RLock()
read_paths = set()
# All that was read, as the program spelled it, which holds until it changes its folder.
read_names = set()
listed_paths = set()
# How many operations are under way on each path.
changing = {}
batch = []
batch_head = ""
reads_since_output = 0
serving = False
# Batching is safe only once answers are known to pass through before_output.
output_seen = False
lost_report = False


def _after_fork():
    global lock, output_seen
    lock = RLock()
    output_seen = False
    batch.clear()
    changing.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def absolute(target):
    try:
        path = abspath(fsdecode(target))
        return None if "\0" in path else path
    except Exception:
        return None


def is_tracked(path):
    """Only the part below a root is tested for excluded folders, since the project itself may lie in one."""
    if path and path != log:
        for prefix in prefixes:
            if (path + sep).startswith(prefix) and EXCLUDED.isdisjoint(path[len(prefix) :].split(sep)):
                return True
    return False


def _hash(path):
    try:
        # Not hashlib, which takes milliseconds to load, and which a file of the project could replace.
        from _sha1 import sha1

        with FileIO(path) as file:
            return ":" + sha1(file.readall()).hexdigest()
    except Exception:
        return ""


def _state(path, with_hash=False):
    try:
        stats = stat(path)
    except Exception:
        return "-"
    if S_ISDIR(stats.st_mode):
        return "d"
    hashed = with_hash and S_ISREG(stats.st_mode) and stats.st_size <= MAX_HASHED_BYTES
    return f"{stats.st_size}:{stats.st_mtime_ns // 1_000_000}{_hash(path) if hashed else ''}"


def _record(kind, state, path):
    return f"{kind}\t{run}\t{state}\t{path}\0"


def _send(records=""):
    """Batched reads go first, so that the log keeps the order of events."""
    global lost_report
    try:
        with lock:
            if batch:
                paths = batch[:]
                del batch[: len(paths)]
                records = batch_head + ("\0" + batch_head).join(paths) + "\0" + records
            if records:
                descriptor = open_descriptor(log, APPEND)
                try:
                    write(descriptor, records.encode("utf-8", "surrogateescape"))
                finally:
                    close(descriptor)
    except Exception:
        lost_report = True


def _tracked_path(target):
    path = absolute(target)
    return path if is_tracked(path) else None


def _send_soon():
    """For reads in the background, which no answer follows."""
    sleep(BATCH_SECONDS)
    _send()


def folder_changed():
    _send()
    read_names.clear()


def read(target):
    """In a burst, names are reported as they were spelled and left for reloaderoo to resolve."""
    global batch_head, reads_since_output
    try:
        name = fspath(target)
        if not tracks_reads or name in read_names:
            return
        # The lock is not needed to add to a batch that has begun, and would be much of the cost.
        if batch and type(name) is str:
            batch.append(name)
        elif (path := _tracked_path(name)) and path not in read_paths:
            with lock:
                reads_since_output += 1
                if not output_seen or reads_since_output <= READS_BEFORE_BATCHING:
                    _send(_record("R", _state(path), path))
                else:
                    if not batch:
                        batch_head = f"R\t{run}\t@{time_ns() // 1_000_000}\t{getcwd()}\x1f"
                        start_new_thread(_send_soon, ())
                    batch.append(path)
                read_paths.add(path)
        read_names.add(name)
    except Exception:
        pass


def missing(target):
    path = _tracked_path(target)
    if path and path not in read_paths and path not in changing and _state(path) == "-":
        _send(_record("R", "-", path))
        read_paths.add(path)


def _modified(folder):
    try:
        return stat(folder).st_mtime_ns // 1_000_000 + 1
    except Exception:
        return 0


def listed(path):
    if path not in listed_paths and is_tracked(path):
        _send(_record("L", _modified(path), path))
        listed_paths.add(path)


def beneath(folder):
    """All that lies beneath a folder, as suffixes of its path. Links are not followed."""
    found, folders = [], [""] if _state(folder) == "d" and not islink(folder) else []
    for parent in folders:
        try:
            with scandir(folder + parent) as entries:
                for each in entries:
                    if each.name not in EXCLUDED:
                        found.append(parent + sep + each.name)
                        if each.is_dir(follow_symlinks=False):
                            folders.append(found[-1])
        except OSError:
            pass  # Unreadable, though it can still be moved.
    return found


def _count(path, step):
    total = changing.pop(path, 0) + step
    if total > 0:
        changing[path] = total
    return total


def begin(paths):
    with lock:
        _send("".join(_record("B", _state(path), path) for path in paths if _count(path, 1) == 1))


def end(paths, with_hash=False):
    with lock:
        _send("".join(_record("E", _state(path, with_hash), path) for path in paths if _count(path, -1) == 0))


def input_arrived():
    global serving
    if not serving and not lost_report:
        serving = True
        _send(_record("S", "", ""))


def before_output():
    global output_seen, reads_since_output
    output_seen = serving
    reads_since_output = 0
    _send()
