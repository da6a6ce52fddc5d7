"""What the planner hands to the model builder and the loop: the automatic settings, all decided.

Each field has the name of its setting, which is how the choices find their way into `config.yaml`.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Architecture:
    encoder_layers: int
    decoder_layers: int
    width: int
    ffn_width: int
    heads: int


@dataclass(frozen=True)
class Recipe:
    optimizer: str
    lr: float
    warmup: int
    batch_tokens: int | None
    micro_batch_tokens: int
    dropout: float
    label_smoothing: float
    weight_decay: float
    average: bool
    metric: list[str]
    patience: int | None
    eval_every: str
    valid_rows: int
