"""Accuracy on words from little data: the mean over each group of public data sets, with no flags but the budget."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from quality import g2p, scores, seqsmith

_LANGUAGES = ["arabic", "finnish", "german", "hungarian", "navajo", "russian", "spanish", "turkish"]


def inflection(size: str) -> dict[str, list[str]]:
    return {
        language: [f"inflection-small/{language}-{split}.tsv" for split in (f"train-{size}", "dev", "test")]
        for language in _LANGUAGES
    }


# Each group's budget, and each of its sets' files to train, validate and test on.
GROUPS = {
    "100-forms": ("30s", inflection("low")),
    "1000-forms": ("1m", inflection("medium")),
    "800-words": ("1m", {language: g2p(language) for language in ("ice", "gre", "ita", "lav", "khm")}),
    "8000-words": ("5m", {language: g2p(language) for language in ("kor", "dut")}),
    "english": ("10m", {"eng_us": g2p("eng_us")}),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds g2p/ and inflection-small/")
    parser.add_argument("group", choices=GROUPS)
    parser.add_argument("--model", default="best")
    parser.add_argument("--time", help="another budget than the group's")
    parser.add_argument("--split", choices=["dev", "test"], default="test", help="choose settings on dev alone")
    parser.add_argument("--only", nargs="+", help="some of the group's languages")
    parser.add_argument("--keep", type=Path, help="a folder in which the runs stay")
    options = parser.parse_args()
    (budget, sets), accuracies = GROUPS[options.group], []
    for language in options.only or sets:
        train, dev, test = (options.data / file for file in sets[language])
        # The forms' dev sets are larger than their training sets, and no user would have such a thing.
        flags = ["--features", 3] if options.group.endswith("forms") else ["--valid", dev]
        with tempfile.TemporaryDirectory() as scratch:
            out, started = Path(options.keep or scratch, f"{options.group}-{language}"), time.monotonic()
            seqsmith("train", train, *flags, "--model", options.model, "--time", options.time or budget, "--out", out)
            seconds = time.monotonic() - started
            accuracies.append(scores(out, dev if options.split == "dev" else test, "--metric=accuracy")["accuracy"])
        print(f"{language}, {seconds:.1f} s: {options.split} accuracy {accuracies[-1]:.1f}", flush=True)
    print(f"{options.group}, mean of {len(accuracies)}: {statistics.fmean(accuracies):.1f}")


if __name__ == "__main__":
    main()
