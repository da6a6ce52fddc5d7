"""`fairseq train`: an ordinary run, whose data is fairseq's and whose log looks like fairseq's."""

from functools import partial

import numpy as np

from seqsmith.data.corpus import Corpus
from seqsmith.data.fairseq.folder import DataFolder
from seqsmith.data.fairseq.text import read_sentencepiece
from seqsmith.data.fairseq.tokenizer import DictionaryTokenizer
from seqsmith.runs.folder import RunFolder
from seqsmith.settings.schema import TrainSettings
from seqsmith.workflows.calls import Call, perform
from seqsmith.workflows.run import Run
from seqsmith.workflows.starts.fairseq import store_as_text
from seqsmith.workflows.train import train_settled


def train_like_fairseq(settings: TrainSettings, sentencepiece_model: str | None, call: Call) -> Run:
    assert settings.fairseq is not None
    data = DataFolder(settings.data[0], settings.fairseq.source_lang, settings.fairseq.target_lang)
    subwords = read_sentencepiece(sentencepiece_model, data.dictionaries[0]) if sentencepiece_model else None
    return perform(partial(train_settled, settings, {}, amend=partial(_add_subwords, subwords)), call)


def _add_subwords(subwords: bytes | None, folder: RunFolder) -> None:
    """Training is on ids, so the model may be given at any time, also once the run has finished."""
    if subwords:
        DictionaryTokenizer.add_subwords(folder.tokenizer, subwords)
        valid, tokenizer = Corpus(folder.data, "valid"), DictionaryTokenizer.load(folder.tokenizer)
        store_as_text(folder, valid.batch(np.arange(len(valid))), tokenizer)
