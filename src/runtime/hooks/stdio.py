# Notices the first bytes on stdin, and completes the log before each write to stdout.
from os import environ, fstat

report = load("report")
port = environ.get("RELOADEROO_HOOK_PORT")


def identity(descriptor):
    try:
        stats = fstat(descriptor)
        return stats.st_dev, stats.st_ino
    except Exception:
        return None


# An HTTP server's streams are nothing special.
stdin_identity, stdout_identity = ((), ()) if port else (identity(0), identity(1))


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


def before_write(descriptor):
    if report.serving and identity(descriptor) == stdout_identity:
        report.before_output()
