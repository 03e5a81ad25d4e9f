# The hook's part for --warm. In a spare it loads the dependencies and waits; in any server it
# later says what was imported. It must leave no trace that the server could see.
import os
import sys


def attach(run_user_sitecustomize):
    import _thread
    import importlib
    import importlib.machinery
    import json
    import socket

    settings = json.loads(os.environ.pop("RELOADEROO_WARM"))
    if settings["pythonPath"] is None:
        del os.environ["PYTHONPATH"]
    else:
        os.environ["PYTHONPATH"] = settings["pythonPath"]
    run_user_sitecustomize()

    if os.name == "nt":
        channel = open(settings["address"], "r+b", buffering=0)
    else:
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(settings["address"])
        channel = connection.makefile("rwb")
        connection.close()
    environment_at_start = dict(os.environ)
    argv_at_start = list(sys.argv)
    standard_library = os.path.dirname(os.path.realpath(os.__file__)) + os.sep
    install_folders = [each + os.sep for each in sys.path if os.path.basename(each) in ("site-packages", "dist-packages")]

    def send(message):
        channel.write(json.dumps(message).encode() + b"\n")
        channel.flush()

    def is_installed(file):
        return os.path.realpath(file).startswith((standard_library, *(os.path.realpath(each) + os.sep for each in install_folders)))

    def installed_from_folders():
        """The top-level names of distributions that were installed from a folder here: those are the project's."""
        from urllib.parse import unquote

        names = set()
        for folder in filter(os.path.isdir, install_folders):
            for entry in os.listdir(folder):
                origin = os.path.join(folder, entry, "direct_url.json")
                if not entry.endswith(".dist-info") or not os.path.exists(origin):
                    continue
                with open(origin, "rb") as source:
                    url = json.load(source)["url"]
                # Conda's packages name the folder that they were built in, on another machine.
                if url.startswith("file:") and os.path.isdir(unquote(url[8 if os.name == "nt" else 7 :])):
                    with open(os.path.join(folder, entry, "RECORD"), "rb") as record:
                        names.update(line.decode().split("/")[0].split(".")[0] for line in record)
        return names

    def files_by_module():
        # Read from the namespace, because asking a lazy module for an attribute would load it.
        specs = ((name, object.__getattribute__(module, "__dict__").get("__spec__")) for name, module in list(sys.modules.items()) if isinstance(module, type(os)))
        return {name: spec.origin for name, spec in specs if spec and spec.name == name and spec.has_location}

    def report():
        with channel:
            if not channel.readline():
                return
            local = installed_from_folders()
            names = [name for name, file in files_by_module().items() if is_installed(file) and not name.endswith("__main__")]
            now = dict(os.environ)
            send(
                {
                    "imports": [{"package": name.split(".")[0], "specifier": name} for name in names if name.split(".")[0] not in local],
                    "packages": names,
                    "changedVariables": [name for name in {*now, *environment_at_start} if now.get(name) != environment_at_start.get(name)],
                    "folders": [os.path.abspath(each) for each in sys.path if not is_installed(os.path.join(each, "x"))],
                    "argv": argv_at_start,
                    "local": list(local),
                }
            )

    def report_quietly():
        try:
            report()
        except Exception:
            pass  # Reloads stay cold.

    def preload(order):
        objections = []
        barred = {*order["skip"], *order["local"]}

        class Guard:
            @staticmethod
            def find_spec(name, path=None, target=None):
                for finder in sys.meta_path:
                    spec = finder is not Guard and hasattr(finder, "find_spec") and finder.find_spec(name, path, target)
                    if not spec:
                        continue
                    if name.split(".")[0] in barred or (spec.has_location and not is_installed(spec.origin)):
                        objections.append("it loads " + name)
                        raise ImportError(name)
                    return spec

        environ_class = type(os.environ)
        read_variable = environ_class.__getitem__

        def watched_read(self, name):
            if name in order["changedVariables"] and sys._getframe(2).f_code.co_name not in ("copy", "__init__"):
                objections.append("it reads %s, which the server sets" % name)
            return read_variable(self, name)

        before = set(sys.modules)
        variables = dict(os.environ._data)
        sys.meta_path.insert(0, Guard)
        environ_class.__getitem__ = watched_read
        for each in order["imports"]:
            try:
                importlib.import_module(each["specifier"])
            except BaseException as error:
                objections.append("it failed to load: %r" % error)
            if os.environ._data != variables:
                objections.append("it changes the environment")
            if objections:
                return {"offender": each["package"], "objection": objections[0]}
        environ_class.__getitem__ = read_variable
        sys.meta_path.remove(Guard)
        loaded = files_by_module()
        return {
            "files": [file for file in loaded.values() if not file.startswith(standard_library) or "-packages" in file],
            "names": [name for name in loaded if "." not in name and name not in before],
        }

    if settings["isSpare"]:
        order = json.loads(channel.readline())
        # Any other Python on the way to the server, such as a package's build, is for a cold start to run.
        if order["argv"] != argv_at_start:
            os._exit(1)
        outcome = preload(order)
        import gc

        # The collector then passes over the dependencies, which shortens both the start and the exit.
        gc.collect()
        gc.freeze()
        send(outcome)
        if not channel.readline():
            os._exit(1)
        importlib.invalidate_caches()
    _thread.start_new_thread(report_quietly, ())
