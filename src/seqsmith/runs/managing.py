"""Stop a run, follow its log, and delete it."""

import codecs
import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil

from seqsmith.findings import UserError
from seqsmith.processes.tree import end, find_above, is_alive, marked_processes, wait_until
from seqsmith.runs.drives import DENIED_FIX
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.held_files import patiently
from seqsmith.runs.hints import quoted
from seqsmith.runs.home import forget, home
from seqsmith.runs.owner import LOCK_FILE, OWNER_FILE, Owner, live_owner, owning
from seqsmith.runs.record import BEST, RunRecord

# How long a run gets to save, and then its processes to leave.
_TRAINING_SECONDS, SCRIPT_SECONDS, _EXIT_SECONDS = 120, 20, 10


def is_live(folder: RunFolder) -> bool:
    return any(live_owner(each.path) for each in (folder, *folder.members())) or bool(marked_processes(folder.path))


def stop(folder: RunFolder, seconds: float | None = None) -> str:
    """Gives what came of it: "idle" if nothing was running, "saved", or "killed" if it did not answer in time."""
    if not is_live(folder):
        return "idle"
    if seconds is None:
        seconds = SCRIPT_SECONDS if marked_processes(folder.path) else _TRAINING_SECONDS
    owners: dict[Path, Owner] = {}
    tree: set[psutil.Process] = set()

    def all_let_go() -> bool:
        # Asked again each time, for a member that was only just starting.
        live = {each: owner for each in (folder, *folder.members()) if (owner := live_owner(each.path))}
        for each, owner in live.items():
            owners[each.path] = owner
            tree.update(_tree(owner))
            _ask_to_stop(each)
            _ask_to_stop(folder)  # a search's other workers listen there, even if its owner has gone
        return not live

    answered = wait_until(all_let_go, seconds)
    silent = {path: owner for path in owners if (owner := live_owner(path))}
    for owner in silent.values():
        if not owner.is_local or owner.pid == os.getpid():
            message = f"Process {owner.pid} on {owner.host} did not stop {folder.name} within {seconds:g} seconds."
            raise UserError("run-in-use", message, "It stops after its present step; if it hangs, end it there.")
        tree.add(psutil.Process(owner.pid))
    wait_until(lambda: not any(map(is_alive, tree)), _EXIT_SECONDS if answered else 0)
    end([*tree, *marked_processes(folder.path)], patience=seconds if answered else 0)
    for each in (folder, *folder.members()):
        with suppress(UserError):  # a damaged record
            if each.status() == "lost" and (each is folder or each.path in silent):
                with each.editing(RunRecord) as record:
                    record.status = "stopped"
    return "saved" if answered else "killed"


def _ask_to_stop(folder: RunFolder) -> None:
    """A file, since a signal reaches neither another host, nor a thread, nor a process on Windows."""
    try:
        folder.stop_file.touch()
    except OSError as error:
        raise UserError("unwritable", f"Cannot stop {folder.path}: {error.strerror}.", "Ask its owner.") from None


def _tree(owner: Owner) -> list[psutil.Process]:
    """Our own processes only: a notebook that trains lives on, and so do its other children."""
    if not owner.is_local or owner.root is None or owner.root == os.getpid():
        return []
    with suppress(psutil.Error):
        own = psutil.Process(owner.pid)
        root = find_above(own, owner.root) or own
        return [root, *root.children(recursive=True)]
    return []


class LogTail:
    def __init__(self, file: Path) -> None:
        self._file, self._offset = file, 0
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def new_text(self) -> str:
        with suppress(FileNotFoundError), self._file.open("rb") as log:
            log.seek(self._offset)
            content = log.read()
            self._offset += len(content)
            return self._decoder.decode(content).replace("\r\n", "\n")  # a script on Windows writes those
        return ""


def log_end(file: Path, lines: int = 14) -> str:
    with suppress(OSError), file.open("rb") as log:
        log.seek(max(0, file.stat().st_size - 300 * lines))
        return "\n".join(log.read().decode(errors="replace").splitlines()[-lines:])
    return ""


def follow_log(folder: RunFolder, log: LogTail) -> Iterator[str]:
    """What is added to the log, until the run has ended."""
    while True:
        # Looked at first, so that the last lines are still read.
        ended = folder.status() != "running" and not live_owner(folder.path)
        yield log.new_text()
        if ended:
            return
        time.sleep(0.1)


def remove(folders: Sequence[RunFolder]) -> None:
    """If one of them must not be deleted, none is."""
    for folder in folders:
        _require_removable(folder)
    for folder in folders:
        if not folder.path.exists():
            continue  # named twice, or a member of one before
        try:
            forget(folder.path)
            with owning(folder.path):
                # The record goes last, so that what an error leaves is still known for a run.
                for entry in sorted(folder.path.iterdir(), key=lambda entry: entry == folder.record_file):
                    if entry.is_dir() and not _is_link(entry):
                        patiently(partial(shutil.rmtree, entry))
                    elif entry.name not in (LOCK_FILE, OWNER_FILE):
                        patiently(entry.unlink)
            patiently(partial(shutil.rmtree, folder.path))
        except OSError as error:
            message = f"Cannot delete {error.filename}: {error.strerror}."
            raise UserError("unwritable", message, DENIED_FIX) from None


def _is_link(path: Path) -> bool:
    """Windows's junctions too, which `is_symlink` leaves out."""
    try:
        path.readlink()
    except (OSError, ValueError):
        return False
    return True


def _require_removable(folder: RunFolder) -> None:
    path, leader = folder.path, folder.leader()
    if _is_link(path):
        raise UserError(
            "not-removed", f"{path} is a link, and rm follows none.", f"To delete the run, name {path.resolve()}."
        )
    if any(path.resolve() in (kept.resolve(), *kept.resolve().parents) for kept in (Path.cwd(), home())):
        raise UserError("not-removed", f"{path} holds the present folder, or the runs' home.", "Leave it first.")
    if not folder.has_remains():
        folder.record()  # refuses another program's run.json
    if is_live(folder) or (leader and live_owner(leader.path)):
        name = (leader or folder).name
        raise UserError("run-in-use", f"{name} is running.", f"Stop it first: seqsmith stop {quoted(name)}")
    if leader and leader.kind() == BEST:
        raise UserError("not-removed", f"{folder.name} is part of a vote.", f"To delete it all, name {leader.name}.")
    if leader and (winner := leader.winner()) and winner.path.samefile(path):
        raise UserError(
            "not-removed", f"{folder.name} is its search's winner.", f"To delete it all, name {leader.name}."
        )
