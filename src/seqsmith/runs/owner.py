"""One writer for a run, also on drives that have no locks and among hosts that share a drive."""

import errno
import json
import os
import socket
import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import psutil

from seqsmith.findings import UserError
from seqsmith.processes.tree import find_above
from seqsmith.runs.files import PARTIAL_SUFFIX
from seqsmith.runs.held_files import move, patiently, read_replaceable
from seqsmith.runs.hints import quoted

LOCK_FILE, OWNER_FILE, STOP_FILE = ".lock", "owner.json", ".stop"
_LENT = "lent"
BEAT_SECONDS = 5.0
# How many beats an owner on another host may miss: to be shown as running, and to be worth listening for.
_BEATS_SHOWN, _BEATS_HEEDED = 6, 120

# A notebook outlives its runs, and cannot remove its owner file from a drive that has dropped.
_held_here: set[str] = set()


@dataclass(frozen=True)
class Owner:
    host: str
    pid: int
    started: float  # a pid alone is used again
    folder: str
    token: str
    heartbeat: float
    root: int | None  # the pid at the top of its tree; None if that is a user's own program, such as a notebook

    @classmethod
    def of(cls, folder: Path) -> "Owner | None":
        try:
            return cls(**json.loads(read_replaceable(folder / OWNER_FILE)))
        except (OSError, ValueError, TypeError, RecursionError):
            return None

    @property
    def is_local(self) -> bool:
        return self.host == socket.gethostname()

    @property
    def missed_beats(self) -> float:
        return (time.time() - self.heartbeat) / BEAT_SECONDS

    @property
    def lends_to_us(self) -> bool:
        return self.is_local and self.token == _LENT and find_above(psutil.Process(), self.pid) is not None

    def seems_alive(self, folder: Path) -> bool:
        """Certain on this host. For another, it goes by a clock that may differ from ours."""
        if not self.is_local:
            return self.missed_beats < _BEATS_SHOWN
        if self.pid == os.getpid() and self.token not in (*_held_here, _LENT):
            return False
        try:
            process = psutil.Process(self.pid)
            same_process = abs(process.create_time() - self.started) < 2 and process.status() != psutil.STATUS_ZOMBIE
            # A copy of a live run carries the original's owner.
            return same_process and folder.samefile(self.folder)
        except (psutil.Error, OSError):
            return False


def live_owner(folder: Path) -> Owner | None:
    owner = Owner.of(folder)
    return owner if owner and owner.seems_alive(folder) else None


def _is_our_command() -> bool:
    main = sys.modules["__main__"]
    module = getattr(getattr(main, "__spec__", None), "name", "")
    return module.startswith("seqsmith.") or Path(sys.argv[0]).stem == "seqsmith"


class Ownership:
    def __init__(self, folder: Path, lender: Owner | None) -> None:
        self._folder, process = folder, psutil.Process()
        identity = socket.gethostname(), process.pid, process.create_time(), str(folder.absolute())
        root = (lender and lender.root) or (process.pid if _is_our_command() else None)
        self._me = Owner(*identity, token=uuid.uuid4().hex, heartbeat=0, root=root)
        self._replacing = threading.Lock()
        self._keeps_its_file = False
        _held_here.add(self._me.token)

    def confirm(self) -> None:
        """Before a save: while this process slept or hung, another host may have taken the run over."""
        with self._replacing:
            owner = Owner.of(self._folder)
            # Another owner that has come and gone leaves no file.
            removed = owner is None and self._folder.exists() and not (self._folder / OWNER_FILE).exists()
        if removed or (owner and owner.token != self._me.token):
            raise _in_use(self._folder, owner)

    def beat(self) -> None:
        aside = self._folder / f"{OWNER_FILE}.{self._me.token}{PARTIAL_SUFFIX}"
        try:
            aside.write_text(json.dumps(asdict(replace(self._me, heartbeat=time.time()))), encoding="utf-8")
            with self._replacing:
                move(aside, self._folder / OWNER_FILE)
        finally:
            aside.unlink(missing_ok=True)

    def beat_until(self, done: threading.Event) -> None:
        while not done.wait(BEAT_SECONDS):
            # Trouble with the disk or a new owner is for the next save to report.
            with suppress(OSError, UserError):
                self.confirm()
                self.beat()

    @contextmanager
    def lent(self, let_go: Callable[[], None]) -> Iterator[None]:
        """Let a child of this process take the run over. Until it has, the run does not show as lost."""
        self._keeps_its_file = True
        let_go()
        earlier = self._me.token
        self._me, self._keeps_its_file = replace(self._me, token=_LENT), False
        self.beat()
        _held_here.discard(earlier)
        try:
            yield
        finally:
            self.release()

    def release(self) -> None:
        if self._keeps_its_file:
            return
        _held_here.discard(self._me.token)
        with suppress(OSError, UserError):
            self.confirm()
            patiently(lambda: (self._folder / STOP_FILE).unlink(missing_ok=True))
            patiently((self._folder / OWNER_FILE).unlink)


@contextmanager
def owning(folder: Path) -> Iterator[Ownership]:
    folder.mkdir(parents=True, exist_ok=True)
    with _locked(folder) as has_lock:
        owner = Owner.of(folder)
        is_lent = owner is not None and owner.lends_to_us
        if not is_lent:
            _require_no_live_owner(folder, owner)
            (folder / STOP_FILE).unlink(missing_ok=True)  # meant for an earlier owner
        ownership, done = Ownership(folder, owner if is_lent else None), threading.Event()
        ownership.beat()
        if not has_lock:
            # Of two that start at once, the one that wrote last wins.
            time.sleep(BEAT_SECONDS / 10)
            ownership.confirm()
        heart = threading.Thread(target=ownership.beat_until, args=(done,), daemon=True)
        heart.start()
        try:
            yield ownership
        finally:
            done.set()
            heart.join()
            ownership.release()


@contextmanager
def _locked(folder: Path) -> Iterator[bool]:
    from filelock import FileLock, Timeout

    # A soft lock would outlive a killed owner, and shut the run for good.
    lock = FileLock(folder / LOCK_FILE, fallback_to_soft=False)
    try:
        # A killed process shows as dead a moment before its last thread lets go of the lock.
        lock.acquire(timeout=0 if live_owner(folder) else BEAT_SECONDS)
    except Timeout:
        raise _in_use(folder, Owner.of(folder)) from None
    except OSError as error:
        if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.EINVAL):
            raise
    try:
        yield lock.is_locked
    finally:
        with suppress(OSError):
            lock.release()


def _require_no_live_owner(folder: Path, owner: Owner | None) -> None:
    if owner is None:
        return
    if owner.is_local:
        alive = owner.seems_alive(folder)
    else:
        # Listening needs no agreement between clocks, and tells a copied folder from a shared one.
        alive = False
        for _ in range(24 if owner.missed_beats < _BEATS_HEEDED else 0):
            time.sleep(BEAT_SECONDS / 10)
            if alive := Owner.of(folder) not in (owner, None):
                break
    if alive:
        raise _in_use(folder, owner)


def _in_use(folder: Path, owner: Owner | None) -> UserError:
    who = f"Process {owner.pid} on {owner.host}" if owner else "Another process"
    return UserError(
        "run-in-use",
        f"{who} is training {os.fspath(folder)}.",
        f"Wait for it, or end it with `seqsmith stop {quoted(folder)}`.",
    )
