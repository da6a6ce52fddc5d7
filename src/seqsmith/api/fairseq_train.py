"""`fairseq train`: an ordinary run, whose data is fairseq's and whose log looks like fairseq's."""

from functools import partial
from pathlib import Path

import numpy as np

from seqsmith.api.train import train_one
from seqsmith.data.batches.corpus import Corpus
from seqsmith.data.fairseq.folder import DataFolder
from seqsmith.data.fairseq.text import read_sentencepiece
from seqsmith.data.fairseq.tokenizer import DictionaryTokenizer
from seqsmith.interop.fairseq.files import write_files_if_lacking
from seqsmith.jobs.call import Call
from seqsmith.preparation.fairseq_data import store_as_text
from seqsmith.runs.drives import reporting_disk_faults
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.integrity import changing_files
from seqsmith.settings.schema import TrainSettings


def train_like_fairseq(call: Call, settings: TrainSettings, sentencepiece_model: str | None) -> Path:
    assert settings.fairseq is not None
    data = DataFolder(settings.data[0], settings.fairseq.source_lang, settings.fairseq.target_lang)
    subwords = read_sentencepiece(sentencepiece_model, data.dictionaries[0]) if sentencepiece_model else None
    path = train_one(call, settings, {}, partial(_add_subwords, subwords) if subwords else None)
    write_files_if_lacking(RunFolder(path), settings.fairseq_files)
    return path


def _add_subwords(subwords: bytes, folder: RunFolder) -> None:
    """Training is on ids, so the model may be given at any time, also once the run has finished."""
    with reporting_disk_faults(folder.path), changing_files(folder):
        DictionaryTokenizer.add_subwords(folder.tokenizer, subwords)
        valid, tokenizer = Corpus(folder.data, "valid"), DictionaryTokenizer.load(folder.tokenizer)
        store_as_text(folder, valid.batch(np.arange(len(valid))), tokenizer)
