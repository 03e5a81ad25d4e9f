# The hook's part that tracks files: the wrappers for `open`, the functions of `os` and the import system.
import builtins
import io
import os
import sys
from _frozen_importlib_external import ExtensionFileLoader, FileLoader

report, stdio, wrapping, writes = map(load, ("report", "stdio", "wrap", "writes"))
read, begin, end, is_tracked = report.read, report.begin, report.end, report.is_tracked
read_names = report.read_names
argument, wrap, raw_of = wrapping.argument, wrapping.wrap, stdio.raw_of

PACKAGE_SCANNERS = ("importlib.metadata", "importlib_metadata", "pkg_resources")

# The path of each descriptor from os.open, and the flags that it was opened with.
descriptors = {}


def locate(target, folder_descriptor=None):
    try:
        if isinstance(target, int):
            return descriptors[target][0]
        if folder_descriptor is not None and not os.path.isabs(target):
            target = os.path.join(descriptors[folder_descriptor][0], os.fsdecode(target))
        return report.absolute(target)
    except Exception:
        return None


def changing(paths, with_hash, function, args, options):
    paths = [path for path in paths if is_tracked(path)]
    if not paths:
        return function(*args, **options)
    begin(paths)
    try:
        return function(*args, **options)
    finally:
        end(paths, with_hash)


def wrap_open(original):
    def open_other(args, options):
        target, mode = argument(args, options, 0, "file"), argument(args, options, 1, "mode") or "r"
        if not isinstance(mode, str):
            return original(*args, **options)
        # With an opener the name may be any text. The file is the one that the opener gets from os.open.
        by_name = not isinstance(target, int) and argument(args, options, 7, "opener") is None
        path = locate(target) if by_name else None
        if "r" in mode or ("a" in mode and "+" in mode):
            read(path)
        writable = not set(mode).isdisjoint("wax+")
        creates = [path] if writable and "r" not in mode and is_tracked(path) else []
        begin(creates)
        try:
            unbuffered = writable and is_tracked(path or locate(target)) and writes.is_unbuffered(mode, args, options)
            file = (writes.open_unbuffered if unbuffered else original)(*args, **options)
            try:
                if not by_name:
                    descriptor = file.fileno()
                    path = locate(descriptor)
                    if raw_of(file).closefd:
                        descriptors.pop(descriptor, None)
                    if report.tracks_reads and not path:
                        stdio.watch_if_stdio(file, descriptor)
                if writable and is_tracked(path):
                    if unbuffered:
                        file._writes = writes.Writes(path, mode)
                    elif raw_of(file) is not file:
                        writes.Writes(path, mode).attach(raw_of(file))
            except Exception:
                pass
            return file
        finally:
            end(creates)

    def wrapper(*args, **options):
        if args and type(args[0]) is not int and len(args) < 8 and "opener" not in options:
            mode = args[1] if len(args) > 1 else options.get("mode", "r")
            if mode == "r" or mode == "rb":
                if type(args[0]) is not str or args[0] not in read_names:
                    read(args[0])
                return original(*args, **options)
        return open_other(args, options)

    return wrapper


def wrap_os_open(original):
    def wrapper(*args, **options):
        path, flags = locate(argument(args, options, 0, "path"), options.get("dir_fd")), argument(args, options, 1, "flags")
        if not isinstance(flags, int):
            return original(*args, **options)
        if not flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
            read(path)
        descriptor = changing([path] if flags & (os.O_CREAT | os.O_TRUNC) else [], False, original, args, options)
        descriptors[descriptor] = path, flags
        return descriptor

    return wrapper


def wrap_os_close(original):
    def wrapper(*args, **options):
        descriptor = argument(args, options, 0, "fd")
        path, flags = descriptors.pop(descriptor, (None, 0)) if isinstance(descriptor, int) else (None, 0)
        rewritten = flags & (os.O_WRONLY | os.O_RDWR) and not flags & os.O_APPEND
        return changing([path] if rewritten else [], True, original, args, options)

    return wrapper


def wrap_os_write(original):
    def wrapper(*args, **options):
        path = locate(args[0]) if args else None
        if args and not path:
            stdio.before_write(args[0])
        return changing([path], False, original, args, options)

    return wrapper


def changes_argument(index, name, folder_option, with_hash):
    def make(original):
        def wrapper(*args, **options):
            path = locate(argument(args, options, index, name), options.get(folder_option))
            return changing([path], with_hash, original, args, options)

        return wrapper

    return make


def wrap_rename(original):
    def wrapper(*args, **options):
        ends = [locate(argument(args, options, at, name), options.get(name + "_dir_fd")) for at, name in enumerate(("src", "dst"))]
        names = ["", *report.beneath(ends[0])] if ends[0] and any(map(is_tracked, ends)) else [""]
        return changing([each + name for each in ends if each for name in names], True, original, args, options)

    return wrapper


def wrap_probe(original):
    def wrapper(*args, **options):
        result = False
        try:
            result = original(*args, **options)
            return result
        finally:
            if result is False:
                report.missing(locate(argument(args, options, 0, "path"), options.get("dir_fd")))

    return wrapper


def wrap_listing(original):
    def wrapper(*args, **options):
        caller = sys._getframe().f_back
        if not (caller and str(caller.f_globals.get("__name__")).startswith(PACKAGE_SCANNERS)):
            target = argument(args, options, 0, "path")
            report.listed(locate("." if target is None else target))
        return original(*args, **options)

    return wrapper


def wrap_open_code(original):
    def wrapper(*args, **options):
        read(argument(args, options, 0, "path"))
        return original(*args, **options)

    return wrapper


def wrap_chdir(original):
    def wrapper(*args, **options):
        try:
            return original(*args, **options)
        finally:
            report.folder_changed()

    return wrapper


def watch_imports():
    load_data, init_extension = FileLoader.get_data, ExtensionFileLoader.__init__

    def get_data(self, path):
        read(getattr(self, "path", path) if isinstance(path, str) and path.endswith(".pyc") else path)
        return load_data(self, path)

    def __init__(self, name, path):
        read(path)
        init_extension(self, name, path)

    FileLoader.get_data, ExtensionFileLoader.__init__ = get_data, __init__


wrap(io, "open", wrap_open)
builtins.open = io.open
wrap(os, "open", wrap_os_open)
wrap(os, "close", wrap_os_close)
for name in ("write", "writev", "pwrite", "pwritev", "ftruncate"):
    wrap(os, name, wrap_os_write)
for name in ("remove", "unlink", "truncate", "utime", "mkdir", "rmdir"):
    wrap(os, name, changes_argument(0, "path", "dir_fd", False))
wrap(os, "link", changes_argument(1, "dst", "dst_dir_fd", True))
wrap(os, "symlink", changes_argument(1, "dst", "dir_fd", True))
for name in ("rename", "replace"):
    wrap(os, name, wrap_rename)
if report.tracks_reads:
    wrap(io, "open_code", wrap_open_code)
    for name in ("stat", "lstat", "access"):
        wrap(os, name, wrap_probe)
    # On Windows these do not go through os.stat.
    for name in ("exists", "isfile", "isdir") if os.name == "nt" else ():
        wrap(os.path, name, wrap_probe)
    for name in ("listdir", "scandir"):
        wrap(os, name, wrap_listing)
    for name in ("chdir", "fchdir"):
        wrap(os, name, wrap_chdir)
    watch_imports()
wrapping.update_early_holders()
# Last, so that a process whose set-up failed never reports input.
if report.tracks_reads and stdio.port:
    load("listening").watch(stdio.port)
elif report.tracks_reads and sys.stdin and sys.stdout:
    stdio.watch_output(raw_of(sys.stdout))
    stdio.watch_input(raw_of(sys.stdin))
    wrap(os, "read", stdio.wrap_read)
