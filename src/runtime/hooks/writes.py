# Reports the writes to a file object. Between them the file is not changing, so that an edit by hand can be told.
import io
import os

begin, end = load("report").begin, load("report").end
argument = load("wrap").argument

OPEN_PARAMETERS = {"file", "mode", "buffering", "encoding", "errors", "newline", "closefd", "opener"}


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
    is_valid = len(args) <= len(OPEN_PARAMETERS) and options.keys() <= OPEN_PARAMETERS and text_options == [None] * 3
    return is_valid and argument(args, options, 2, "buffering") == 0 and "b" in mode and "t" not in mode
