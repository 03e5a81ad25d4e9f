# Reads the imports at the top of the project's files, to learn what runs before any of the project's own code.
import _ast
import os
import sys
from _io import FileIO
from os.path import basename, dirname, isdir, join, realpath

standard_library = dirname(os.__file__) + os.sep
install_folders = [join(each, "") for each in sys.path if basename(each) in ("site-packages", "dist-packages")]


def _read(path):
    """Past the file hook, for which this is no read of the server's."""
    with FileIO(path) as file:
        return file.readall()


def _installed_from_folders():
    """The top-level names of distributions that were installed from a folder here. Those are the project's."""
    names = set()
    for folder in filter(isdir, install_folders):
        for entry in os.listdir(folder):
            try:
                url = _read(join(folder, entry, "direct_url.json")).split(b'"file://')[1].split(b'"')[0]
                first, *escaped = url[os.name == "nt" :].split(b"%")
                # Conda's packages name the folder that they were built in, on another machine.
                if isdir(first + b"".join(bytes.fromhex(each[:2].decode()) + each[2:] for each in escaped)):
                    lines = _read(join(folder, entry, "RECORD")).decode().splitlines()
                    names.update(line.split("/")[0].split(".")[0] for line in lines)
            except (OSError, IndexError):
                pass
    return names


_local = _installed_from_folders()
_linked = {}


def package_of(path):
    """The top-level name that an installed file is imported under, or None for one of the project's."""
    for folder in (*install_folders, standard_library):
        if path.startswith(folder):
            top = path[len(folder) :].split(os.sep)[0]
            if folder + top not in _linked:
                _linked[folder + top] = not realpath(folder + top).startswith(realpath(folder))
            name = top.split(".")[0]
            return None if name in _local or _linked[folder + top] else name
    return None


class Stop(Exception):
    """Some of the project's own code, or something unknown, runs next."""


def _find(name, path):
    for finder in sys.meta_path:
        spec = finder.find_spec(name, path) if hasattr(finder, "find_spec") else None
        if spec:
            return spec
    raise Stop


def _is_installed(spec):
    return all(map(package_of, [spec.origin] if spec.has_location else spec.submodule_search_locations or ()))


def _statements(path, source):
    """Parses no further than the first definition, and gives None in its place."""
    ends = [at for at in map(source.find, (b"\ndef ", b"\nclass ", b"\nasync def ", b"\n@")) if at >= 0]
    try:
        return compile(source[: min(ends, default=None)], path, "exec", _ast.PyCF_ONLY_AST).body + [None] * bool(ends)
    except SyntaxError:
        # The cut may have fallen into a docstring.
        return compile(source, path, "exec", _ast.PyCF_ONLY_AST).body


def _is_literal(node):
    return isinstance(node, _ast.Constant) or (isinstance(node, (_ast.List, _ast.Tuple)) and all(map(_is_literal, node.elts)))


def _is_inert(node):
    """A docstring, a constant, or a block that only type checkers read."""
    if isinstance(node, _ast.If):
        return getattr(node.test, "id", None) == "TYPE_CHECKING" and not node.orelse
    if isinstance(node, _ast.Assign) and not all(isinstance(each, _ast.Name) for each in node.targets):
        return False
    return isinstance(node, (_ast.Expr, _ast.Assign)) and _is_literal(node.value)


def _added_folder(node):
    """The folder in `sys.path.insert(0, "src")`, which is how `init` runs a package that is not installed."""
    try:
        call = node.value
        target, (index, folder) = call.func.value, call.args
        return folder.value if (target.value.id, target.attr, call.func.attr, index.value) == ("sys", "path", "insert", 0) else None
    except (AttributeError, ValueError):
        return None


class Reader:
    """
    Yields each leading import of an installed module as (module, names, file, line), and raises Stop after the last.
    A folder that is put first on sys.path comes as (None, (folder,), file, line).
    """

    def __init__(self):
        self.entered = {}

    def file(self, path, package, source=None):
        for node in _statements(path, source or _read(path)):
            if isinstance(node, _ast.Import):
                for alias in node.names:
                    yield from self.module(alias.name, (), path, node.lineno)
            elif isinstance(node, _ast.ImportFrom):
                base = package.rsplit(".", node.level - 1)[:1] if node.level else []
                name = ".".join(base + [node.module] * bool(node.module))
                yield from self.module(name, tuple(alias.name for alias in node.names), path, node.lineno)
            elif type(folder := _added_folder(node)) is str:
                sys.path.insert(0, folder)
                yield None, (folder,), path, node.lineno
            elif not _is_inert(node):
                raise Stop

    def module(self, name, names, path, line):
        top = name.partition(".")[0]
        if top not in self.entered and _is_installed(_find(top, None)):
            yield name, names, path, line
            return
        spec = yield from self.own(name)
        for each in names if spec.submodule_search_locations else ():
            try:
                _find(f"{name}.{each}", spec.submodule_search_locations)
            except Stop:
                continue  # An attribute, not a module.
            yield from self.own(f"{name}.{each}")

    def own(self, name):
        """Enters one of the project's modules, after the packages above it."""
        if name not in self.entered:
            parent = name.rpartition(".")[0]
            folders = (yield from self.own(parent)).submodule_search_locations if parent else None
            if name not in self.entered:
                spec = self.entered[name] = _find(name, folders)
                if spec.has_location:
                    yield from self.file(spec.origin, spec.parent)
        return self.entered[name]

    def main(self, name):
        """What `python -m name` runs."""
        if _is_installed(_find(name.partition(".")[0], None)):
            raise Stop
        spec = yield from self.own(name)
        if spec.submodule_search_locations:
            yield from self.own(name + ".__main__")


def first_path():
    """What the interpreter will put first on sys.path."""
    return {"-m": os.getcwd(), "-c": ""}.get(sys.argv[0], dirname(realpath(sys.argv[0])))


def leading_imports():
    found, path = [], sys.path[:]
    # The word after -m or -c, which may also be joined to it.
    word = sys.orig_argv[-len(sys.argv)].removeprefix(sys.argv[0])
    try:
        if sys.argv[0] == "-m":
            found.extend(Reader().main(word))
        elif sys.argv[0] == "-c":
            found.extend(Reader().file("<string>", "", word.encode()))
        else:
            found.extend(Reader().file(os.path.abspath(sys.argv[0]), ""))
    except Exception:
        pass  # Whatever cannot be read ends the list, as Stop does.
    sys.path[:] = path
    return found
