# Replaces functions with wrappers that look like them. An audit hook would not do: it is not told when an operation ends.
import os
import sys

# Modules that keep their own reference to a function, and that a .pth file may have imported before us.
EARLY_HOLDERS = ("pathlib._NormalAccessor", "glob._StringGlobber", "tokenize", "bz2", "tarfile")

# Each wrapper, by the id of its original.
replaced = {}


class Wrapper(staticmethod):
    """Like a built-in function, it does not bind when stored on a class, and is pickled by name."""

    def __reduce__(self):
        return self.__name__

    def __repr__(self):
        return repr(self.__func__.__wrapped__)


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


def argument(args, options, index, name):
    return args[index] if len(args) > index else options.get(name)


def update_early_holders():
    for name in EARLY_HOLDERS:
        module, _, attribute = name.partition(".")
        holder = sys.modules.get(module)
        holder = getattr(holder, attribute, None) if attribute else holder
        for key, value in list(vars(holder).items()) if holder else ():
            wrapper = replaced.get(id(value.__func__ if type(value) is staticmethod else value))
            if wrapper:
                setattr(holder, key, wrapper)
