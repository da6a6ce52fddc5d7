"""A user's own function: FILE:FUNCTION as they typed it, or one that they passed in Python."""

import hashlib
import inspect
import pickle
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from seqsmith.caller import answering
from seqsmith.findings import UserError
from seqsmith.user_code.fingerprints import definition_of, fingerprint


class FunctionFailed(UserError):
    """The fault is in the user's code, so nothing of ours is left half done."""


class Role(NamedTuple):
    """What the function is for, as a message needs it."""

    flag: str
    code: str
    fix: str


@dataclass
class UserFunction:
    """It can be sent to another process, where it is the same function even if its file has changed since."""

    role: Role
    name: str
    file: Path | None
    sha256: str
    _make: Callable[[], Any]

    @classmethod
    def from_file(cls, reference: str, role: Role) -> "UserFunction":
        file, _, name = reference.rpartition(":")
        path = Path(file).expanduser().absolute()
        with _blaming(role, reference, "could not be loaded"):
            source = path.read_bytes() if file else b""
        loaded = cls(role, name, path, hashlib.sha256(source).hexdigest(), partial(_defined_in, path, source, name))
        if not callable(loaded._function):
            raise FunctionFailed(role.code, f"{role.flag} {reference} names no function.", role.fix)
        return loaded

    @classmethod
    def from_python(cls, function: Callable[..., Any], role: Role) -> "UserFunction":
        name = definition_of(function).__name__.strip("<>")
        return cls(role, name, None, fingerprint(function), lambda: function)

    def __str__(self) -> str:
        return f"{self.file.name}:{self.name}" if self.file else self.name

    @property
    def parameters(self) -> list[str]:
        with suppress(ValueError):  # a function written in C may have no signature
            return list(inspect.signature(self._function).parameters)
        return []

    def call(self, occasion: str, /, *arguments: Any, **keywords: Any) -> Any:
        """`occasion` says in a message what it was given, as in "on empty outputs"."""
        function = self._function
        with _blaming(self.role, str(self), f"failed {occasion}"):
            return function(*arguments, **keywords)

    def problem(self, what: str) -> FunctionFailed:
        return FunctionFailed(self.role.code, f"{self.role.flag} {self} {what}.", self.role.fix)

    @cached_property
    def _function(self) -> Any:
        with _blaming(self.role, str(self), "could not be loaded"):
            return self._make()

    def __reduce__(self) -> tuple[Any, ...]:
        make = self._make
        if not self.file:
            import cloudpickle  # unlike pickle, it can send what a notebook defines

            role = self.role._replace(fix="Define it in a file, and give FILE:FUNCTION.")
            with _blaming(role, str(self), "cannot be sent to another process"):
                make = partial(_unpickled, cloudpickle.dumps(self._function), sys.path)
        return UserFunction, (self.role, self.name, self.file, self.sha256, make)


@contextmanager
def _blaming(role: Role, label: str, what: str) -> Iterator[None]:
    """What the user's code prints must not get among the results."""
    try:
        with redirect_stdout(sys.stderr), answering(None):
            yield
    except (Exception, SystemExit) as error:
        reason = f"{type(error).__name__}: {error}".rstrip(".: ")
        frames = reversed(traceback.extract_tb(error.__traceback__))
        place = next((f" (line {each.lineno})" for each in frames if f"{Path(each.filename).name}:" in label), "")
        raise FunctionFailed(role.code, f"{role.flag} {label} {what}: {reason}{place}.", role.fix) from error


def _defined_in(file: Path, source: bytes, name: str) -> Any:
    module = ModuleType(f"seqsmith_user_{hashlib.sha256(source).hexdigest()[:12]}")
    module.__file__, sys.modules[module.__name__] = str(file), module  # dataclasses look their module up
    beside = [] if str(file.parent) in sys.path else [str(file.parent)]  # so that it can import its neighbours
    sys.path += beside
    try:
        exec(compile(source, file, "exec"), vars(module))
    finally:
        sys.path[:] = [folder for folder in sys.path if folder not in beside]
    return getattr(module, name, None)


def _unpickled(function: bytes, import_path: list[str]) -> Any:
    """What the function imports is found where its own process found it."""
    sys.path += [folder for folder in import_path if folder not in sys.path]
    return pickle.loads(function)
