"""Words whose outputs are known already, so that no model is asked."""

from seqsmith.data.pairs import Pair
from seqsmith.data.readers.known import KnownColumns
from seqsmith.data.readers.reader import PairReader
from seqsmith.data.spool import digest_of
from seqsmith.data.tokenizers.tokenizer import tidy_source
from seqsmith.findings import Notify, UserError
from seqsmith.settings.schema import Columns


class Lexicon:
    def __init__(self, file: str, known: KnownColumns, notify: Notify) -> None:
        try:
            reader = PairReader(file, Columns(), known)
        except UserError as error:
            if error.code != "missing-column" or known.takes_features:
                raise
            reader = PairReader(file, Columns())  # it need not be laid out as the training table was
        pairs = reader.read_all(notify)
        self.digest, self._entries = digest_of(pairs), dict[tuple[str, ...], dict[str, None]]()
        for pair in pairs:
            entry = self._entries.setdefault((tidy_source(pair.source), *sorted(pair.features)), {})
            entry.update(dict.fromkeys(pair.references))

    def find(self, pair: Pair) -> list[str]:
        """A word as it is written, or else in small letters, or else in capitals, as CMUdict has them."""
        word = tidy_source(pair.source)
        found = (self._entries.get((each, *sorted(pair.features))) for each in (word, word.lower(), word.upper()))
        return list(next(filter(None, found), ()))
