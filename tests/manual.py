"""Follow a page of the manual as a reader would, but with small budgets. docs/architecture.md says what is run."""

import itertools
import re
import shlex
import shutil
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from unittest.mock import patch

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("README*.md")), *sorted(ROOT.glob("docs/**/*.md"))]
_BUDGET = re.compile(r"--time \w+|--epochs \d+|(?P<python>time=\"\w+\"|epochs=\d+)")


@dataclass
class Followed:
    results: list = field(default_factory=list)  # of the commands
    names: dict = field(default_factory=dict)  # that the Python blocks set


def blocks_of(text):
    """Each block's language and content."""
    return re.findall(r"^```(\w*)\n(.*?)^```", text, re.S | re.M)


def parts_of(line):
    """What is piped to a command, its words, and the file that its output goes to."""
    piped, command, file = re.fullmatch(r"(?:(.*) \| )?(.*?)(?: > (\S+))?", line).groups()
    return piped, shlex.split(command, comments=True), file


def follow(cli, page, changes=None, typed=""):
    """`changes` replace parts of the page. Any budget that is left becomes a few epochs, each more than the last."""
    shutil.copytree(ROOT / "examples/sheets", ".", dirs_exist_ok=True)
    text, followed, epochs = (ROOT / page).read_text(encoding="utf-8"), Followed(), itertools.count(2)
    for written, instead in (changes or {}).items():
        assert written in text
        text = text.replace(written, instead)
    for language, written in blocks_of(text.replace("examples/sheets/", "")):
        block = _BUDGET.sub(lambda match: f"{'' if match['python'] else '--'}epochs={next(epochs)}", written)
        if language == "sh":
            followed.results += [_run(cli, line, typed) for line in block.splitlines()]
        elif language == "python" and (name := re.match(r"# (\w+\.py)\n", block)):
            Path(name[1]).write_text(block, encoding="utf-8")
        elif language == "python":
            exec(block, followed.names)
    return followed


def _run(cli, line, typed):
    piped, (program, *arguments), file = parts_of(line)
    assert program == "seqsmith"
    given = " ".join(shlex.split(piped.removeprefix("echo "))) + "\n" if piped else typed
    with tempfile.TemporaryFile("w+", encoding="utf-8") as stdin, patch.object(sys, "stdin", stdin):
        print(given, end="", file=stdin)
        stdin.seek(0)
        result = cli(*arguments)
    assert not result.status and "[header-unsure]" not in result.err, f"{line}\n{result.err}"
    if file:
        Path(file).write_text(result.out, encoding="utf-8")
    return result
