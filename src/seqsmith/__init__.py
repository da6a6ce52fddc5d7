"""Pairs of text in, a good sequence-to-sequence model out. Only the names in `__all__` are public."""


# `__init__.pyi` lists them. Each is imported on first use, and so is the loader: a command cannot handle Ctrl-C before
# this file has run.
def __getattr__(name: str) -> object:
    import lazy_loader

    from seqsmith.api.public import made_public

    find, _, names = lazy_loader.attach_stub(__name__, __file__)
    globals()[name] = names if name == "__all__" else made_public(find(name))
    return globals()[name]


def __dir__() -> list[str]:
    return list(__getattr__("__all__"))
