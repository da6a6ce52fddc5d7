"""Find the characters that a pretrained tokenizer cannot spell, and add them where that is a safe repair."""

from collections import Counter
from collections.abc import Sequence

from seqsmith.data.pairs import Pair
from seqsmith.findings import Finding, Notify, commonest, warning
from seqsmith.models.huggingface.tokenizer import PretrainedTokenizer

# Beyond this share of a side's characters, pretraining never saw its language.
_MOST_REPAIRED = 0.1
# A character that only sources hold is worth a token if it comes often enough to be learned.
_FEWEST_IN_SOURCES = 5


def repair_spelling(tokenizer: PretrainedTokenizer, sample: Sequence[Pair], name: str, notify: Notify) -> None:
    sources = Counter(character for pair in sample for character in tokenizer.unknown_in_source(pair))
    targets = Counter(
        character for pair in sample for text in pair.references for character in tokenizer.unknown_in_target(text)
    )
    shares = {
        "sources": sources.total() / sum(len(pair.source) for pair in sample),
        "targets": targets.total() / sum(len(text) for pair in sample for text in pair.references),
    }
    side = max(shares, key=lambda side: shares[side])
    lost = Counter({character: count for character, count in sources.items() if count >= _FEWEST_IN_SOURCES}) + targets
    message = f"The tokenizer of {name} cannot spell {100 * shares[side]:.2g}% of the {side}' characters"
    if shares[side] > _MOST_REPAIRED:
        fix = (
            "Choose a model that knows this script, or train from scratch without --model. "
            "--allow unspellable adds the characters as new tokens."
        )
        notify(Finding("unspellable", "error", f"{message}: {commonest(sources + targets)}.", fix))
    elif lost:
        notify(Finding("unspellable", "repaired", f"{message}. Added as tokens: {commonest(lost)}."))
    tokenizer.add_tokens(list(lost))
    rare = Counter({character: count for character, count in sources.items() if character not in lost})
    if rare and shares[side] <= _MOST_REPAIRED:
        notify(
            warning(
                "unknown-source-symbols", f"Too rare in the sources to learn, and so left unknown: {commonest(rare)}."
            )
        )
