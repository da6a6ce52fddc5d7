"""The modes of what is written, and writers that meet."""

import os
import stat
import sys
from pathlib import Path

import pytest
from toy import train

import seqsmith
from seqsmith.runs import files


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no umask")
@pytest.mark.parametrize("umask", [0o002, 0o077])
def test_all_that_is_written_follows_the_umask(umask, trained, toy_file):
    before = os.umask(umask)
    try:
        seqsmith.average(train(toy_file, steps=2, save_every=1, out="made/run"), out="made/mean", quiet=True)
        for form in ("huggingface", "ctranslate2"):
            seqsmith.export(trained, to=form, out=f"made/{form}")
    finally:
        os.umask(before)
    modes = {(path.is_dir(), stat.S_IMODE(path.stat().st_mode) & 0o777) for path in Path("made").rglob("*")}
    assert modes == {(True, 0o777 & ~umask), (False, 0o666 & ~umask)}


def test_a_writer_that_comes_between_anothers_two_steps_does_not_disturb_it(monkeypatch):
    move, file = files.move, Path("memo.txt")

    def after_another(*paths):
        monkeypatch.setattr(files, "move", move)
        files.replace_text(file, "second")
        move(*paths)

    monkeypatch.setattr(files, "move", after_another)
    files.replace_text(file, "first")
    assert (file.read_text(), list(Path().iterdir())) == ("first", [file])
