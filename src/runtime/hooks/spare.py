# The hook's part in a warm spare. It runs the project's leading imports, and waits before the entry point.
# src/runtime/spare.ts is the other end.
import gc
import os
import sys

effects, imports = load("effects"), load("imports")
# The system's own, since the file hook would take these bytes for the server's.
system = sys.modules[os.name]
CHECK_CODE = b"c"


def tell(*fields):
    line = "\t".join(("\x1ereloaderoo", *fields)).replace("\n", " ")
    system.write(1, line.encode("utf-8", "replace") + b"\n")


def end(*fields):
    tell(*fields)
    os._exit(1)


def forget_project_folders():
    """Python caches what it has found in each folder."""
    for folder in list(sys.path_importer_cache):
        if not os.path.join(folder, "").startswith((imports.standard_library, *imports.install_folders)):
            del sys.path_importer_cache[folder]


def run_imports(leading, skip):
    """Gives the names that each module had by itself. To take any other from it may load more."""
    own_names, statement, module = {}, None, None

    def refuse(reason):
        end("refused", module, reason)

    def on_code(code, path):
        if code is statement or not os.path.isabs(path):
            return
        effects.depend_on(path)
        package = imports.package_of(path)
        if not package or package in skip:
            refuse(f"it loads {package or path}")

    added = []
    stop_watching = effects.watch(refuse, on_code)
    for module, names, path, line in leading:
        if not module:
            added += names
            sys.path[:0] = names
            continue
        first = sys.path[0]
        try:
            for source in [f"import {module}"] + [f"from {module} import {', '.join(names)}"] * bool(names):
                # At the place of the project's own statement, which warnings name.
                statement = compile("\n" * (line - 1) + source, path, "exec")
                exec(statement, {"__name__": "__main__", "__file__": path})
                own_names.setdefault(module, set(vars(sys.modules[module])))
        except BaseException as error:
            refuse(f"it failed to load: {error!r}")
        if sys.path[0] != first:
            refuse("it changes the start of sys.path")
    stop_watching()
    # The project's own statements add them again.
    for folder in added:
        sys.path.remove(folder)
    return own_names


def prepare(seen_file, skip):
    # Any other Python on the way to the server, such as a package's build, is for a cold start to run.
    with open(seen_file, encoding="utf-8") as file:
        if file.read() != ascii(sys.orig_argv):
            os._exit(1)
    skip = [name.replace("-", "_") for name in skip]
    # The interpreter sets these only after this hook has returned.
    adds_path = not getattr(sys.flags, "safe_path", False)
    sys.path[:0] = [imports.first_path()] * adds_path
    main = vars(sys.modules["__main__"])
    if sys.argv[0] not in ("-m", "-c"):
        main["__file__"] = os.path.abspath(sys.argv[0])

    leading = imports.leading_imports()
    skipped = [at for at, (module, *_) in enumerate(leading) if module and {module, module.partition(".")[0]} & set(skip)]
    del leading[min(skipped, default=len(leading)) :]
    forget_project_folders()
    own_names = run_imports(leading, skip)
    # The collector then passes over the dependencies, which shortens both the start and the exit.
    gc.collect()
    gc.freeze()
    code = {path for path in effects.dependencies if path.endswith(".py") and imports.package_of(path)}
    others = effects.dependencies.keys() - code
    tell("ready")
    changed, unchecked = None, code
    while (command := system.read(0, 1)) == CHECK_CODE:
        changed, unchecked = effects.changed_dependency(code), ()
    if not command:
        os._exit(1)

    def keys(steps):
        return [(module, [name for name in names if name not in own_names.get(module, ())]) for module, names, *_ in steps]

    changed = changed or effects.changed_dependency([*unchecked, *others])
    if changed:
        end("cold", f"{changed} changed")
    forget_project_folders()
    if keys(imports.leading_imports()[: len(leading)]) != keys(leading):
        end("cold", "the leading imports changed")
    main.pop("__file__", None)
    del sys.path[:adds_path]
    tell("go")
