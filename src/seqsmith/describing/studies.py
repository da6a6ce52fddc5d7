"""How cross-validation or a learning curve was laid out, and what it found."""

from collections.abc import Iterator

from seqsmith.describing.results import score_in_words
from seqsmith.describing.wording import listed
from seqsmith.display.text import metric_value
from seqsmith.findings import counted
from seqsmith.runs.record import LeaderRecord


def design_sentences(record: LeaderRecord, group_by: str | None) -> Iterator[str]:
    folds = {name.partition("fold-")[2] for name in record.needs} - {""}
    if folds:
        # Given validation rows may repeat those of a fold.
        used = "not trained" if record.data["valid"] else "neither trained nor been validated"
        yield (
            f"The scores are from {len(folds)}-fold cross-validation: "
            f"each row was predicted by a model that had {used} on its fold."
        )
        yield "Rows with the same " + (f'"{group_by}"' if group_by else "input") + " were in the same fold."
    elif record.data["test"]:
        yield "Every model was scored on the same test rows."
    else:
        yield "Each model was scored on the validation rows that chose its checkpoint, so the scores are optimistic."
    if sizes := record.given.get("sizes"):
        amounts, where = listed(f"{size:,}" for size in sizes), " in each fold" * bool(folds)
        nested = ", and each larger sample held the smaller ones" * (len(sizes) > 1)
        yield f"Models were trained{where} on random samples of {amounts} rows{nested}."


def finding_sentences(record: LeaderRecord) -> Iterator[str]:
    if record.status != "finished":  # any scores are of an earlier end
        return
    for each in record.study:
        spans = {name: " to ".join(metric_value(name, end) for end in ends) for name, ends in each["intervals"].items()}
        scores = listed(f"{score_in_words(name, [value])} ({spans[name]})" for name, value in each["metrics"].items())
        size = f"from samples of {counted(each['size'], 'row')}, " if each["size"] else ""
        yield f"On {counted(each['examples'], 'unseen row')}, {size}{scores}."
    yield (
        "The ranges are 95% bootstrap intervals, for which the rows of one input or group were drawn together; "
        "they leave out how training varies by seed."
    )
