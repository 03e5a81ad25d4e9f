# Python imports this before a program's entry point. Every descendant of a server does too, so it must load in any
# version.
import os
import sys


def _start():
    folder = os.path.dirname(__file__)
    sys.path[:] = [each for each in sys.path if each != folder]
    sys.path_importer_cache.pop(folder, None)

    parts = {}

    def load(name):
        """How the hook's parts import each other. They stay out of sys.modules, which belongs to the program."""
        if name not in parts:
            loader = type(__loader__)("reloaderoo_" + name, os.path.join(folder, name + ".py"))
            part = parts[name] = type(os)(loader.name)
            part.load = load
            exec(loader.get_code(loader.name), part.__dict__)
        return parts[name]

    def run_user_sitecustomize():
        ours = sys.modules.pop("sitecustomize")
        try:
            __import__("sitecustomize")
        except ImportError as error:
            if getattr(error, "name", "sitecustomize") != "sitecustomize":
                raise
        finally:
            sys.modules.setdefault("sitecustomize", ours)

    report = None
    if os.environ.get("RELOADEROO_HOOK") and sys.version_info >= (3, 10):
        try:
            report = load("report")
            load("files")
        except Exception:
            report = None  # The process runs untracked, and never says otherwise.

    role, seen_file, python_path, _, *skip = os.environ.pop("RELOADEROO_WARM", "\x1f" * 3).split("\x1f")
    if role and python_path:
        os.environ["PYTHONPATH"] = python_path[1:]
    elif role:
        del os.environ["PYTHONPATH"]

    try:
        try:
            run_user_sitecustomize()
            if role == "spare":
                load("spare").prepare(seen_file, skip)
        except BaseException:
            # Python would go on to run the server, beside the one that is running.
            if role == "spare":
                os._exit(1)
            raise
        if role == "cold" and sys.version_info >= (3, 10):
            try:
                with open(seen_file, "w", encoding="utf-8") as file:
                    file.write(ascii(sys.orig_argv))
            except OSError:
                pass  # Reloads stay cold.
    finally:
        # The interpreter reads the script by itself, and does so next: in a spare, long after its start.
        if report and sys.argv[0] not in ("", "-", "-c", "-m"):
            report.read(sys.argv[0])


_start()
