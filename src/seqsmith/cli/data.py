"""The commands that look at data."""

import sys
import unicodedata
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from seqsmith.cli.arguments import Data, Json, Quiet, Table, print_json, table_writer
from seqsmith.cli.flags import takes
from seqsmith.display.text import short
from seqsmith.findings import counted
from seqsmith.settings.parsing import parse, subset
from seqsmith.settings.schema import Auditing, Columns, Mixing, PairSettings

_WIDEST_CELL = 40


@takes(PairSettings, without=("data", "valid", "test", "weights", "group_by"))
def pairs(
    *data: Data, out: Annotated[Table, Parameter(help="Write them to a table instead.")] = None, **settings: Any
) -> None:
    from seqsmith.data.given import names_and_rows, training_sets
    from seqsmith.data.sets import DataSets
    from seqsmith.display.reporter import Reporter
    from seqsmith.display.text import visible

    given = parse(PairSettings, settings | names_and_rows({"data": data or None})[0])
    write, reporter = table_writer(out, given.all_files), Reporter()
    sets = DataSets(training_sets(given, {}), subset(Columns, given), subset(Mixing, given))
    found = (row.pair._replace(source=unicodedata.normalize("NFC", row.pair.source)) for row in sets.rows())
    if out:
        write([row for pair in found for row in pair.as_rows()])
    for pair in found:
        print_json(pair.as_record())
    sys.stdout.flush()
    for finding in sets.findings:
        reporter.notice(finding)
    used = sets.columns
    header = ", under a header" if used.header else ", with no header" * (used.source or "").isdecimal()
    features = f" with features {used.features}" if used.features else ""
    columns = f": {used.template or used.source}{features} → {', '.join(used.target) or 'each answer'}{header}"
    reporter.say(visible(f"Read {counted(sets.tally.kept, 'pair')}{columns if used.source else ''}."))


@takes(Auditing, without=("data", "weights", "both_directions"))
def audit(
    *data: Data,
    out: Annotated[Table, Parameter(help="Write the suspect rows to a table instead.")] = None,
    clean: Annotated[Path | None, Parameter(help="Write all the other rows to this file.")] = None,
    json: Json = False,
    quiet: Quiet = False,
    **settings: Any,
) -> None:
    from seqsmith.api.audit import COLUMNS, audit_from
    from seqsmith.cli.train import this_call
    from seqsmith.display.reporter import Reporter
    from seqsmith.display.tables import table_text

    with Reporter(quiet=quiet) as reporter:
        started = this_call(quiet=quiet, detach=False).started
        rows = audit_from(started, {"data": list(data) or None}, out, clean, settings, reporter)
    if json:
        print_json(rows)
    elif rows and not out:
        cells = [
            [
                row["file"],
                str(row["line"]),
                *(short(row[side], _WIDEST_CELL) for side in ("source", "target")),
                row["reason"],
            ]
            for row in rows
        ]
        print(table_text(COLUMNS, cells, right={"line"}))
