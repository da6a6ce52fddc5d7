"""The command that talks with a model."""

import io
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Any

from cyclopts import Parameter

from seqsmith.cli.arguments import ModelName, say
from seqsmith.cli.flags import takes
from seqsmith.cli.predict import load_model
from seqsmith.display.text import harmless, one_line
from seqsmith.findings import UserError
from seqsmith.runs.hints import end_of_input
from seqsmith.settings.parsing import parse_groups
from seqsmith.settings.schema import Decoding, Machine

_RESET, _EXIT = "/reset", "/exit"


@takes(Decoding, Machine, without=("nbest", "by_sentence"), defaults_from_run=True)
def chat(
    run: ModelName,
    /,
    *,
    system: Annotated[str | None, Parameter(help="The system prompt. Default: the run's.")] = None,
    features: Annotated[str | None, Parameter(help="Tags for every question, if the run takes them.")] = None,
    **settings: Any,
) -> None:
    from seqsmith.answering.conversation import Conversation

    parse_groups(settings, Decoding, Machine)  # before the model loads
    model = load_model(run, settings)
    conversation, is_typed = Conversation(model, system, features, settings), sys.stdin.isatty()
    if is_typed:
        say(f"Type a message on each line. {_RESET} forgets the conversation, and {_EXIT} or {end_of_input()} ends it.")
    for line in _typed_lines() if is_typed else _piped_lines():
        if line.strip() == _EXIT:
            return
        if line.strip() == _RESET:
            conversation.reset()
            if is_typed:
                say("A new conversation begins.")
            continue
        try:
            answer = conversation.say(line)
        except (UserError, KeyboardInterrupt) as error:
            if not is_typed:
                raise
            # Neither a faulty line nor a slow answer must cost the history.
            say(f"\nThat message is left out. {error}".rstrip())
        else:
            print(harmless(answer if sys.stdout.isatty() else one_line(answer)), flush=True)


def _typed_lines() -> Iterator[str]:
    with suppress(ImportError):  # Windows has none, and edits lines itself
        import readline  # noqa: F401 (it gives `input` the arrow keys, and a Backspace that knows Korean)

    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="surrogateescape")  # so that only the line with bad bytes is refused
    with suppress(EOFError):
        while True:
            yield input("> " * sys.stdout.isatty())


def _piped_lines() -> Iterator[str]:
    """One at a time, so that a program at the other end can wait for each answer."""
    try:
        for line in sys.stdin.buffer:
            yield line.decode("utf-8-sig").rstrip("\r\n")
    except (UnicodeError, OSError):
        raise UserError("bad-encoding", "Cannot read standard input as UTF-8.", "Give a message a line.") from None
