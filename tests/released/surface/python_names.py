"""The names in `seqsmith.__all__`, with their parameters, and their objects' methods and attributes."""

import inspect
from inspect import Parameter

from released.surface.snapshot import REQUIRED

import seqsmith

# Users get these from `load` and `attention`, so their constructors are private.
_MADE_BY_US = ("Model", "Attention")
_PROTOCOLS = ("__fspath__", "__array__", "_repr_html_")


def entries():
    examples = _examples()
    for name in seqsmith.__all__:
        value = getattr(seqsmith, name)
        is_error = inspect.isclass(value) and issubclass(value, Exception)
        yield f"seqsmith.{name}", {"exception"} if is_error else set()
        if callable(value) and name not in _MADE_BY_US:
            yield from _signature(f"seqsmith.{name}", value)
        if inspect.isclass(value):
            yield from _members(f"seqsmith.{name}", examples.get(name, value))
    yield from _members("seqsmith.Attention.cross", examples["Attention"].cross)


def _examples():
    """Objects, because a class does not show the attributes that its constructor sets."""
    model, report = seqsmith.load("finished"), seqsmith.check("missing.tsv", quiet=True)
    return {
        "Attention": model.attention("가"),
        "Board": seqsmith.Board("words"),
        "Finding": report.findings[0],
        "Model": model,
        "Report": report,
        "Run": seqsmith.Run("finished"),
        "UserError": seqsmith.UserError("code", "message"),
    }


def _members(owner, example):
    for name in set(dir(example)) - set(dir(Exception)):
        if name.startswith("_") and name not in _PROTOCOLS:
            continue
        declared = inspect.getattr_static(example, name)
        if callable(getattr(example, name)):
            yield f"{owner}.{name}", {"on the class"} if isinstance(declared, classmethod | staticmethod) else set()
            yield from _signature(f"{owner}.{name}", getattr(example, name))
        else:
            yield f"{owner}.{name}", {"attribute", "assignable"} if getattr(declared, "fset", None) else {"attribute"}


def _signature(name, function):
    """Annotations are left out, since they name private types."""
    yield f"{name}()", set()
    for position, each in enumerate(inspect.signature(function).parameters.values(), 1):
        if each.kind is Parameter.VAR_KEYWORD:
            yield f"{name}() **", set()
        elif each.kind is Parameter.VAR_POSITIONAL:
            yield f"{name}() *", {f"position {position}"}
        else:
            traits = {REQUIRED if each.default is Parameter.empty else f"default {each.default!r}"}
            traits |= set() if each.kind is Parameter.KEYWORD_ONLY else {f"position {position}"}
            traits |= set() if each.kind is Parameter.POSITIONAL_ONLY else {"keyword"}
            yield f"{name}() {each.name}", traits
