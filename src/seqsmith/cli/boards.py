"""The leaderboard's commands."""

from typing import Annotated, Any

from cyclopts import App, Parameter

from seqsmith.api.boards import Board
from seqsmith.cli.arguments import (
    Data,
    Json,
    ModelName,
    OwnMetrics,
    Table,
    print_json,
    required_data,
    say,
    table_writer,
)
from seqsmith.cli.flags import takes
from seqsmith.display.listings import ranking_table
from seqsmith.display.tables import table_text
from seqsmith.display.text import metrics_line, settings_line
from seqsmith.metrics.own import is_own, score_name
from seqsmith.runs.boards import BoardFolder, board_names
from seqsmith.runs.hints import quoted
from seqsmith.settings.schema import Columns, Decoding, Machine, Memo, Scoring

BoardName = Annotated[str, Parameter(help="The board's name.")]

board = App(name="board", help="Keep leaderboards, each on one fixed test set.")


@board.command
@takes(Columns, Scoring)
def create(name: BoardName, /, *data: Data, **settings: Any) -> None:
    """Fix a test set, its columns and its metrics, of which the first ranks."""
    made = Board.create(name, required_data(data), **settings)
    own = "".join(f" --metric {quoted(each)}" for each in settings.get("metric") or () if is_own(each))
    say(f"The board {name} ranks by {made.metric}. To submit: seqsmith submit RUN --board {name}{own}")


@board.command
def show(name: BoardName, /, *, json: Json = False, out: Table = None) -> None:
    """Rank a board's submissions."""
    ranking = Board(name).ranking
    table_writer(out, [BoardFolder(name).test_file])(ranking)
    if json:
        print_json(ranking)
    elif ranking:
        print(ranking_table(ranking))
        if units := ranking[0].get("units"):
            say(f"Each metric's unit or function: {settings_line(units)}.")
    else:
        say(f"Nothing has been submitted yet: seqsmith submit RUN --board {name}")


@board.command(name="list")
def list_boards(*, json: Json = False) -> None:
    """List the boards."""
    rows = [
        {"name": each.name, "metric": score_name(each.record()["metric"][0]), "examples": each.record()["examples"]}
        | {"submissions": len(each.entries())}
        for each in map(BoardFolder, board_names())
    ]
    header = ["name", "metric", "examples", "submissions"]
    print_json(rows) if json else print(table_text(header, [list(map(str, row.values())) for row in rows]))


@takes(Memo, Decoding, Machine, without=("nbest",), defaults_from_run=True)
def submit(
    run: ModelName, /, *, board: BoardName, metric: OwnMetrics = None, json: Json = False, **settings: Any
) -> None:
    chosen = Board(board)
    entry = chosen.submit(run, metric=metric, **settings)
    if json:
        print_json(entry)
    else:
        scores = metrics_line(entry["metrics"], entry["symbols"])
        print(f"{scores}  rank {entry['rank']} of {len(chosen.ranking)} on {board}")
