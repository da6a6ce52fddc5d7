"""The manual builds, its links lead somewhere, and its commands work."""

import re
import subprocess
import sys

import chat_models
import pytest
from manual import PAGES, ROOT, blocks_of, follow, parts_of

from seqsmith.cli.app import app
from seqsmith.cli.fairseq.parsing import parse_flags

GUIDES = [*ROOT.glob("README*.md"), *ROOT.glob("docs/how-to/*.md")]


def names_of(pages):
    return sorted(page.relative_to(ROOT).as_posix() for page in pages)


def blocks_in(page, *languages):
    return [block for language, block in blocks_of(page.read_text(encoding="utf-8")) if language in languages]


def test_the_site_builds_with_every_page_link_and_anchor(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path / "site"]
    built = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert built.returncode == 0, built.stderr
    for readme in ROOT.glob("README*.md"):
        for file, anchor in re.findall(r"\]\(([^)#]+)#?([^)]*)\)", readme.read_text(encoding="utf-8")):
            assert (ROOT / file).is_file()
            if anchor:
                page = (tmp_path / "site" / file.removeprefix("docs/")).with_suffix(".html")
                assert f'id="{anchor}"' in page.read_text(encoding="utf-8")


def test_the_pages_that_messages_name_exist():
    sources = [*ROOT.glob("src/**/*.py"), *ROOT.glob("src/**/*.toml"), *ROOT.glob("benchmarks/*.py"), *PAGES]
    named = {name for file in sources for name in re.findall(r"docs/[\w/-]+\.md", file.read_text(encoding="utf-8"))}
    assert "docs/reference/settings.md" in named
    assert [name for name in named if not (ROOT / name).is_file()] == []


def test_every_command_has_real_flags():
    lines = [line for page in PAGES for block in blocks_in(page, "sh", "shell") for line in block.splitlines()]
    commands = [words[1:] for _, words, _ in map(parts_of, lines) if words[:1] == ["seqsmith"]]
    assert len(commands) > 100
    for words in commands:
        if words[0] == "fairseq":
            parse_flags(words[1], words[2:])
        else:
            app.parse_args(words, exit_on_error=False, print_error=False)


def test_only_pages_that_are_followed_have_blocks_to_run():
    followed = [*GUIDES, *ROOT.glob("docs/tutorials/*.md")]
    assert names_of(page for page in PAGES if blocks_in(page, "sh", "python") and page not in followed) == []


@pytest.mark.slow
@pytest.mark.parametrize("page", names_of(page for page in GUIDES if blocks_in(page, "sh", "python")))
def test_a_guide_can_be_followed(page, cli, tmp_path):
    commands = "".join(blocks_in(ROOT / page, "sh"))
    published = [name for name in ("google-t5/t5-small", "HuggingFaceTB/SmolLM2-135M-Instruct") if name in commands]
    followed = follow(cli, page, {name: chat_models.save("chatml", tmp_path / "tiny-chat").name for name in published})
    assert len(followed.results) == commands.count("\n")
