"""What a glossary does to Multi30k's translations, when its terms are taken from the references.

python benchmarks/glossary.py DATA RUN [--split valid] [--rounds 3]
"""

import argparse
import re
import statistics
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

import sacrebleu
from corpora import multi30k_lines, write_lines
from measuring import Bench

import seqsmith

_MOST_USES, _LEAST_DICE = 300, 0.3  # a term is a word that is not common, and mostly has one translation


def words(text: str) -> set[str]:
    return set(re.findall(r"\w{4,}", text))


def mined_terms(train: list[list[str]], scored: list[list[str]]) -> dict[str, str]:
    """Each English word with the German one that it meets most, of those in the references of all its sentences."""
    rows = [(words(en.lower()), words(de)) for sides in (train, scored) for en, de in zip(*sides, strict=True)]
    english, german = (Counter(word for row in rows for word in row[side]) for side in (0, 1))
    together = Counter((en, de) for row in rows for en in row[0] if english[en] <= _MOST_USES for de in row[1])
    references = defaultdict(list)
    for source, reference in rows[-len(scored[0]) :]:
        for word in source:
            references[word].append(reference)
    terms = {}
    for en, seen in sorted(references.items()):
        dice = sorted((2 * together[en, de] / (english[en] + german[de]), de) for de in set.intersection(*seen))
        # A tie would be settled by the alphabet, and not by the data.
        if dice and dice[-1][0] >= _LEAST_DICE and (len(dice) == 1 or dice[-1][0] > dice[-2][0]):
            terms[en] = dice[-1][1]
    return terms


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds multi30k/")
    parser.add_argument("run", help="a model that translates English into German")
    parser.add_argument("--split", choices=["valid", "test"], default="test")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench, file = Bench(options.data, Path(scratch), Path(scratch), options.rounds), Path(scratch, "terms.tsv")
        sources, references = scored = multi30k_lines(bench, options.split)
        terms, model = mined_terms(multi30k_lines(bench, "train"), scored), seqsmith.load(options.run)
        write_lines(file, map("\t".join, terms.items()))
        wanted = [(row, terms[en]) for row, text in enumerate(sources) for en in words(text.lower()) & terms.keys()]
        print(f"{len(terms):,} terms, met {len(wanted):,} times in {len(sources):,} sentences")
        for name, glossary in (("without", None), ("with", file)):
            seconds = []
            for _ in range(options.rounds):
                started = time.perf_counter()
                outputs = model.predict(sources, glossary=glossary)
                seconds.append(time.perf_counter() - started)
            share = statistics.fmean(term.lower() in outputs[row].lower() for row, term in wanted)
            bleu = sacrebleu.corpus_bleu(outputs, [references]).score
            print(f"{name} the glossary: {share:.1%} appear, BLEU {bleu:.1f}, {statistics.median(seconds):.1f} s")


if __name__ == "__main__":
    main()
