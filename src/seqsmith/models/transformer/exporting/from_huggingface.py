"""Our Transformer's weights, read back from the folder that `to_huggingface.py` made of them."""

from pathlib import Path

from seqsmith.data.tokenizers.tokenizer import Tokenizer
from seqsmith.models.huggingface.loading import fetch_config, fetch_model, fetching
from seqsmith.models.renaming import named_back, renamed
from seqsmith.models.transformer.exporting.names import joint_names, source_names
from seqsmith.models.transformer.layouts import FSMT, M2M100
from seqsmith.models.transformer.model import Transformer


def load_exported_weights(network: Transformer, ours: Tokenizer, folder: Path) -> None:
    theirs = fetch_model(str(folder), fetch_config(str(folder)), lambda _: None).state_dict()
    own, layout = network.weights(), M2M100 if network.shape.norm == "pre" else FSMT
    names = layout.names(own)
    rows = {name: row for row, name in enumerate(joint_names(ours))}
    with fetching("weights", str(folder), "Export the run again."):
        weights = {name: theirs[name] for name in renamed(own, names)}
        weights[layout.source_table] = weights[layout.source_table][[rows[name] for name in source_names(ours)]]
        network.load_weights(named_back(weights, own, names))
