"""Where runs are kept, and how one is found by its name."""

import hashlib
import os
import re
from collections.abc import Iterable, Sequence, Sized
from contextlib import suppress
from pathlib import Path
from typing import Any

from seqsmith.findings import UserError, suggestion
from seqsmith.runs.checkpoints import no_checkpoint_yet
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.hints import published_model, quoted
from seqsmith.runs.integrity import require_intact
from seqsmith.runs.record import BEST, SCRIPT, SEARCH

Reference = str | os.PathLike[str]

# One small file for each run whose --out lies elsewhere, so that no run is listed nowhere.
_ELSEWHERE = ".elsewhere"
_FAIRSEQ_FILE = re.compile(r"(?:(.*)[/\\])?checkpoint(?:_(best|last)|(\d+)|_\d+_(\d+))\.pt")


def home() -> Path:
    return Path(os.environ.get("SEQSMITH_HOME") or "runs").expanduser()


def remember(folder: RunFolder) -> None:
    path = folder.path.resolve()
    if path.parent == home().resolve() or folder.leader():
        return
    # A run needs nothing from the home, so it trains even if that cannot be written.
    with suppress(OSError):
        _note_of(path).parent.mkdir(parents=True, exist_ok=True)
        try:
            _note_of(path).write_bytes(os.fsencode(os.path.relpath(path, home().resolve())))
        except ValueError:  # another of Windows's drives
            _note_of(path).write_bytes(os.fsencode(path))


def forget(path: Path) -> None:
    with suppress(OSError):
        _note_of(path.resolve()).unlink()


def known_runs() -> list[RunFolder]:
    """Those in the home and those remembered there, damaged ones included, but not their members."""
    paths = sorted(home().glob("*"))
    for note in sorted(home().glob(f"{_ELSEWHERE}/*")):
        with suppress(OSError, ValueError):
            paths.append((home() / os.fsdecode(note.read_bytes())).resolve())
    return [folder for folder in map(RunFolder, dict.fromkeys(paths)) if folder.exists() or folder.has_remains()]


def spread_out(arguments: Iterable[Any]) -> list[Any]:
    """A list may be given in place of its items."""
    return [item for each in arguments for item in (each if isinstance(each, list | tuple) else [each])]


def refuse_place_in_run(path: Path) -> None:
    """For what a user asks to have written. A script's run is there to hold the script's own files."""
    for folder in map(RunFolder, Path(os.path.realpath(path)).parents):
        try:
            is_run = folder.exists() and folder.kind() != SCRIPT
        except UserError:
            is_run = folder.has_remains()  # else it is some other program's run.json
        if is_run:
            raise UserError("unwritable", f"{path} is inside the run {folder.path}.", "Name a place outside it.")


def require_runs(references: Sized) -> None:
    if not references:
        raise UserError("no-such-run", "No run was given.", "`seqsmith ps -a` lists the runs.")


def run_names() -> list[str]:
    return [folder.path.name for folder in known_runs()]


def find_run(reference: Reference, default: str = "best") -> tuple[RunFolder, str]:
    """The run that a folder or a name stands for, and the checkpoint after its `@`."""
    text = _text(reference)
    name, _, selector = text.rpartition("@")
    if match := _FAIRSEQ_FILE.fullmatch(text):
        name, selector = match[1] or ".", match[2] or (f"epoch-{match[3]}" if match[3] else f"step-{match[4]}")
    for run, checkpoint in [(text, default), (name, selector)] if name else [(text, default)]:
        if folder := _named(run):
            return folder, checkpoint
    fix = (suggestion(name or text, run_names()) or published_model(text)) + "`seqsmith ps -a` lists the runs."
    if os.path.isfile(text):  # noqa: PTH113 (pathlib raises on a name that cannot be looked up)
        fix = "That is a file: the run comes first, and the data after it."
        if text.endswith(".pt"):
            fix = f"Make a run of that checkpoint first: seqsmith fairseq import {quoted(text)} --data BIN"
    elif os.path.isfile(Path(text, "config.json")):  # noqa: PTH113
        fix = "`predict`, `evaluate`, `compare`, `chat` and `serve` take one, though not within an ensemble."
        raise UserError("no-such-run", f"{text} is an exported model, not a run.", fix)
    raise UserError(
        "no-such-run", f"There is no run {name or text!r}, neither as a folder nor under {home()}{os.sep}.", fix
    )


def find_whole_run(reference: Reference) -> RunFolder:
    folder, selector = find_run(reference, default="")
    if selector:
        raise UserError("bad-setting", f"This takes a whole run, not its checkpoint @{selector}.", "Leave that out.")
    return folder


def find_models(reference: Reference) -> list[tuple[RunFolder, str]]:
    """The trained runs that `reference` stands for: one, a search's winner, a group's members, or `a+b`."""
    try:
        folder, selector = find_run(reference)
    except UserError:
        parts = _text(reference).split("+")
        if len(parts) == 1 or not all(parts):
            raise
        return [found for part in parts for found in find_models(part)]
    kind = folder.kind()
    if kind == SCRIPT:
        raise UserError("no-checkpoint", f"{folder.name} ran a script, and holds no model of seqsmith's.")
    if folder.is_study():
        message = f"{folder.name} measures how well a model learns, and each of its members saw only part of the data."
        raise UserError("no-checkpoint", message, "For a model to use, train again without --folds and --sizes.")
    if kind == SEARCH and not folder.winner():
        raise UserError("no-checkpoint", f"No trial of {folder.name} has finished yet.", "Let the search go on first.")
    if kind == BEST and not any(member.checkpoints.all() for member in folder.members()):
        raise no_checkpoint_yet(folder.name)
    # A few rows would choose among a member's checkpoints by chance.
    selector = "last" if kind == BEST and selector == "best" else selector
    return [(each, selector) for each in folder.trained_runs()]


def find_model(reference: Reference) -> tuple[RunFolder, str]:
    first, *others = find_models(reference)
    if others:
        message = f"{_text(reference)} stands for {len(others) + 1} runs, but this takes one."
        raise UserError("bad-setting", message, f"Name one, such as {first[0].path}.")
    return first


def _named(name: str) -> RunFolder | None:
    if not name:
        return None
    for folder in map(RunFolder, (Path(os.path.expanduser(name)), home() / name)):  # noqa: PTH111 (pathlib's raises)
        if folder.exists() or folder.has_remains():
            return folder
    first, *rest = Path(name).parts or ("",)
    matches = [folder.path.joinpath(*rest) for folder in known_runs() if folder.path.name == first]
    if len(matches) > 1:
        message = f"Several runs are named {first}: {', '.join(map(str, matches))}."
        raise UserError("no-such-run", message, "Give the folder of the one you mean.")
    return next((folder for folder in map(RunFolder, matches) if folder.exists()), None)


def _text(reference: Reference) -> str:
    return os.fspath(reference) if isinstance(reference, os.PathLike) else str(reference)


def _note_of(path: Path) -> Path:
    return home() / _ELSEWHERE / hashlib.sha256(os.fsencode(path)).hexdigest()[:16]


def require_same_vocabulary(folders: Sequence[RunFolder]) -> None:
    first, *others = (each.vocabulary_digest() for each in folders)
    for folder, digest in zip(folders[1:], others, strict=True):
        if digest != first:
            for each in (folders[0], folder):
                require_intact(each, each.record(), each.tokenizer)
            message = f"{folder.name} and {folders[0].name} have different vocabularies."
            raise UserError(
                "not-alike", message, "Runs share one if their training rows and units are the same, as with --seeds."
            )


def unused_folder(path: Path) -> RunFolder:
    refuse_place_in_run(path)
    (folder := RunFolder(path)).require_usable()
    if folder.exists():
        raise UserError("other-run", f"{folder.path} already holds a run.", "Give a new --out.")
    return folder
