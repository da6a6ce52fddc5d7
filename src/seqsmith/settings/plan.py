"""What the planner, the model builder and the loop hand to each other."""

from dataclasses import MISSING, dataclass, fields
from typing import Self

from seqsmith.settings.fairseq import FairseqWays
from seqsmith.settings.schema import TrainSettings


@dataclass(frozen=True)
class _Resolved:
    """Some of a run's settings, typed as they are once the planner has left none undecided."""

    @classmethod
    def of(cls, settings: TrainSettings) -> Self:
        values = {field: getattr(settings, field.name) for field in fields(cls)}
        return cls(
            **{field.name: each for field, each in values.items() if each is not None or field.default is MISSING}
        )


@dataclass(frozen=True)
class Architecture(_Resolved):
    encoder_layers: int
    decoder_layers: int
    width: int
    ffn_width: int
    heads: int
    norm: str = "pre"
    tie: str = "all"
    activation: str = "relu"

    @property
    def encoder_is_pre_norm(self) -> bool:
        return self.norm.startswith("pre")

    @property
    def decoder_is_pre_norm(self) -> bool:
        return self.norm.endswith("pre")


@dataclass(frozen=True)
class Recipe(_Resolved):
    time: str | None
    epochs: int | None
    steps: int | None
    seed: int
    optimizer: str
    adam_betas: list[float]
    adam_eps: float
    lr: float
    schedule: str
    warmup: int
    warmup_from: float
    batch_tokens: int | None
    batch_size: int | None
    micro_batch_tokens: int
    label_smoothing: float
    weight_decay: float
    clip_norm: float
    average: bool
    patience: int | None
    eval_every: str
    valid_rows: int
    save_every: str
    keep: int | str
    fairseq: FairseqWays | None
    join_rows: float = 0.0

    def step_limit(self, steps_per_epoch: int) -> int | None:
        return min(filter(None, (self.steps, self.epochs and self.epochs * steps_per_epoch)), default=None)


@dataclass(frozen=True)
class Profile:
    """Any network, as far as the planner needs to know it."""

    width: int
    source_weights: int  # those that multiply each source token
    target_weights: int
    vocab_size: int
    ours: bool = True
    weight_scale: float | None = None  # the typical size of a trained weight; None if they are random


@dataclass(frozen=True)
class Costs:
    """What the rehearsal measured."""

    seconds_a_token: float
    seconds_an_update: float
    checkpoint_bytes: int
    memory_bytes: int
