"""The command that talks with a model."""

import sys
from typing import Annotated, Any

from cyclopts import Parameter

from seqsmith.cli.arguments import ModelName, say
from seqsmith.cli.flags import takes
from seqsmith.cli.predict import load_model
from seqsmith.display.text import harmless, one_line
from seqsmith.findings import UserError, warning
from seqsmith.runs.hints import end_of_input
from seqsmith.settings.parsing import parse_groups
from seqsmith.settings.schema import Decoding, Machine

_RESET = "/reset"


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
        say(f"Type a message on each line. {_RESET} forgets the conversation, and {end_of_input()} ends it.")
    while line := _next_line(is_typed):
        if line.strip() == _RESET:
            conversation.reset()
            continue
        try:
            answer = conversation.say(line.rstrip("\r\n"))
        except UserError as error:
            if not is_typed:
                raise
            model.notify(warning(error.code, str(error)))  # one faulty line must not cost the history
        else:
            print(harmless(answer if sys.stdout.isatty() else one_line(answer)), flush=True)


def _next_line(is_typed: bool) -> str:
    """One at a time, so that a program at the other end of a pipe can wait for each answer."""
    print("> " * is_typed, end="", file=sys.stderr, flush=True)
    try:
        return sys.stdin.readline() if is_typed else sys.stdin.buffer.readline().decode("utf-8-sig")
    except (UnicodeError, OSError):
        raise UserError("bad-encoding", "Cannot read standard input as UTF-8.", "Give a message a line.") from None
