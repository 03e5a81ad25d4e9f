# The hook's part that tracks files. It wraps functions, since an audit hook is not told when an operation ends.
import builtins
import io
import os
import sys
from _frozen_importlib_external import ExtensionFileLoader, FileLoader

# Modules that keep their own reference to a function, and that a .pth file may have imported before us.
EARLY_HOLDERS = ("pathlib._NormalAccessor", "glob._StringGlobber", "tokenize", "bz2", "tarfile")
PACKAGE_SCANNERS = ("importlib.metadata", "importlib_metadata", "pkg_resources")


class Wrapper(staticmethod):
    """Like a built-in function, it does not bind when stored on a class, and is pickled by name."""

    def __reduce__(self):
        return self.__name__

    def __repr__(self):
        return repr(self.__func__.__wrapped__)


def attach(report):
    read, begin, end, is_tracked = report.read, report.begin, report.end, report.is_tracked
    fstat = os.fstat
    replaced = {}
    # The path of each descriptor from os.open, and the flags that it was opened with.
    descriptors = {}

    def wrap(module, name, make):
        original = getattr(module, name, None)
        if original is None:
            return
        function = make(original)
        function.__name__ = function.__qualname__ = name
        function.__module__, function.__doc__, function.__wrapped__ = module.__name__, original.__doc__, original
        wrapper = replaced[id(original)] = Wrapper(function)
        setattr(module, name, wrapper)
        for supported in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks, os.supports_effective_ids):
            if original in supported:
                supported.add(wrapper)

    def locate(target, folder_descriptor=None):
        try:
            if isinstance(target, int):
                return descriptors[target][0]
            if folder_descriptor is not None and not os.path.isabs(target):
                target = os.path.join(descriptors[folder_descriptor][0], os.fsdecode(target))
            return report.absolute(target)
        except Exception:
            return None

    def argument(args, options, index, name):
        return args[index] if len(args) > index else options.get(name)

    def changing(paths, with_hash, function, args, options):
        paths = [path for path in paths if is_tracked(path)]
        if not paths:
            return function(*args, **options)
        begin(paths)
        try:
            return function(*args, **options)
        finally:
            end(paths, with_hash)

    # Standard input and output

    def identity(descriptor):
        try:
            stats = fstat(descriptor)
            return stats.st_dev, stats.st_ino
        except Exception:
            return None

    stdin_identity, stdout_identity = identity(0), identity(1)

    def raw_of(file):
        file = getattr(file, "buffer", file)
        return getattr(file, "raw", file)

    def noticing_input(method):
        def reader(*args, **options):
            result = method(*args, **options)
            if result:
                report.input_arrived()
            return result

        return reader

    def watch_input(raw):
        for name in ("read", "readall", "readinto"):
            setattr(raw, name, noticing_input(getattr(raw, name)))

    def watch_output(raw):
        method = raw.write

        def write(*args, **options):
            report.before_output()
            return method(*args, **options)

        raw.write = write

    def watch_if_stdio(file, descriptor):
        """A server may move its pipes to other descriptors, to keep stray prints away from them."""
        found = identity(descriptor)
        if found == stdin_identity and file.readable():
            watch_input(raw_of(file))
        if found == stdout_identity and file.writable():
            watch_output(raw_of(file))

    def wrap_read(original):
        def wrapper(*args, **options):
            result = original(*args, **options)
            if result and not report.serving and identity(args[0]) == stdin_identity:
                report.input_arrived()
            return result

        return wrapper

    # Open files

    class Writes:
        """The reports for one file that is open for writing."""

        def __init__(self, path, mode):
            self.paths = [path]
            self.appends = "a" in mode
            # A copy fills a new file without calling `write`, so the change lasts until the first write or the close.
            self.held = self.changed = "w" in mode or "x" in mode
            if self.held:
                begin(self.paths)

        def write(self, method, args, options, with_hash=False):
            held, self.held, self.changed = self.held, False, True
            if not held:
                begin(self.paths)
            try:
                return method(*args, **options)
            finally:
                end(self.paths, with_hash)

        def close(self, method):
            if not self.changed or (self.appends and not self.held):
                return method()
            try:
                return self.write(method, (), {}, True)
            finally:
                self.changed = False

        def attach(self, raw):
            """The cycle that this makes holds only the raw file, which its buffer still closes on time."""
            write, truncate, close = raw.write, raw.truncate, raw.close

            def close_and_detach():
                for name in ("write", "truncate", "close"):
                    raw.__dict__.pop(name, None)
                return self.close(close)

            raw.write = lambda *args, **options: self.write(write, args, options)
            raw.truncate = lambda *args, **options: self.write(truncate, args, options)
            raw.close = close_and_detach

    class FileIO(io.FileIO):
        """For an unbuffered file, which a cycle would keep open."""

        _writes = None

        def _write(self, method, args, options):
            return self._writes.write(method, args, options) if self._writes else method(*args, **options)

        def write(self, *args, **options):
            return self._write(super().write, args, options)

        def truncate(self, *args, **options):
            return self._write(super().truncate, args, options)

        def close(self):
            return self._writes.close(super().close) if self._writes else super().close()

    FileIO.__module__, FileIO.__qualname__ = "_io", "FileIO"

    def open_unbuffered(file, mode, buffering, encoding=None, errors=None, newline=None, closefd=True, opener=None):
        return FileIO(file if isinstance(file, int) else os.fspath(file), mode, closefd, opener)

    def is_unbuffered(mode, args, options):
        """False for arguments that `open` would refuse, so that it does so itself."""
        text_options = [argument(args, options, at, name) for at, name in enumerate(("encoding", "errors", "newline"), 3)]
        return argument(args, options, 2, "buffering") == 0 and "b" in mode and "t" not in mode and text_options == [None] * 3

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
                unbuffered = writable and is_tracked(path or locate(target)) and is_unbuffered(mode, args, options)
                file = (open_unbuffered if unbuffered else original)(*args, **options)
                try:
                    if not by_name:
                        descriptor = file.fileno()
                        path = locate(descriptor)
                        if raw_of(file).closefd:
                            descriptors.pop(descriptor, None)
                        if report.tracks_reads and not path:
                            watch_if_stdio(file, descriptor)
                    if writable and is_tracked(path):
                        if unbuffered:
                            file._writes = Writes(path, mode)
                        elif raw_of(file) is not file:
                            Writes(path, mode).attach(raw_of(file))
                except Exception:
                    pass
                return file
            finally:
                end(creates)

        def wrapper(*args, **options):
            if args and type(args[0]) is not int and len(args) < 8 and "opener" not in options:
                mode = args[1] if len(args) > 1 else options.get("mode", "r")
                if mode == "r" or mode == "rb":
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
            if not path and args and report.serving and identity(args[0]) == stdout_identity:
                report.before_output()
            return changing([path], False, original, args, options)

        return wrapper

    # Operations on paths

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
            names = ["", *report.files_beneath(ends[0])] if ends[0] and any(map(is_tracked, ends)) else [""]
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

    def watch_imports():
        load_data, init_extension = FileLoader.get_data, ExtensionFileLoader.__init__

        def get_data(self, path):
            read(getattr(self, "path", path) if isinstance(path, str) and path.endswith(".pyc") else path)
            return load_data(self, path)

        def __init__(self, name, path):
            read(path)
            init_extension(self, name, path)

        FileLoader.get_data, ExtensionFileLoader.__init__ = get_data, __init__

    def update_early_holders():
        for name in EARLY_HOLDERS:
            module, _, attribute = name.partition(".")
            holder = sys.modules.get(module)
            holder = getattr(holder, attribute, None) if attribute else holder
            for key, value in list(vars(holder).items()) if holder else ():
                wrapper = replaced.get(id(value.__func__ if type(value) is staticmethod else value))
                if wrapper:
                    setattr(holder, key, wrapper)

    wrap(io, "open", wrap_open)
    builtins.open = io.open
    wrap(os, "open", wrap_os_open)
    wrap(os, "close", wrap_os_close)
    for name in ("write", "writev", "pwrite", "pwritev", "ftruncate"):
        wrap(os, name, wrap_os_write)
    for name in ("remove", "unlink", "truncate", "utime"):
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
        watch_imports()
    update_early_holders()
    # Last, so that a process whose set-up failed never reports input.
    if report.tracks_reads and sys.stdin and sys.stdout:
        watch_output(raw_of(sys.stdout))
        watch_input(raw_of(sys.stdin))
        wrap(os, "read", wrap_read)
