"""The facts that the planner goes by: the data's size and shape, the budget, and the hardware's rough speed."""

from dataclasses import dataclass

from seqsmith.data.batches.corpus import Corpus
from seqsmith.data.batches.stems import copied_share
from seqsmith.data.tokenizers.tokenizer import Tokenizer
from seqsmith.hardware import Hardware
from seqsmith.runs.record import Profile
from seqsmith.settings.schema import TrainSettings
from seqsmith.settings.values import parse_duration

_TRAINING_SHARE_OF_TIME = 0.85
_USUAL_BATCH_TOKENS = 2048
_MOST_LETTERS, _LONGEST_WORD, _LEAST_COPIED = 500, 40, 0.3


@dataclass(frozen=True)
class Workload:
    settings: TrainSettings
    rows: int
    tokens: int  # in one epoch, a row counting as its longer side
    source_share: float
    target_share: float
    on_cpu: bool
    flops_per_second: float
    copied_share: float = 0.0  # of the letters of the targets, those in stems that their sources have too

    @classmethod
    def of(cls, settings: TrainSettings, corpus: Corpus, tokenizer: Tokenizer, hardware: Hardware) -> "Workload":
        tokens = int(corpus.costs.sum())
        source, target = (int(lengths.sum()) / tokens for lengths in (corpus.source_lengths, corpus.target_lengths))
        on_cpu = hardware.device.type == "cpu"
        # Between letters and phones, a stretch that is spelled alike is no stem.
        alike = tokenizer.units[0] == tokenizer.units[1] and len(tokenizer) <= _MOST_LETTERS
        copied = copied_share(corpus) if alike and not settings.ways.data_is_encoded else 0.0
        return cls(settings, len(corpus), tokens, source, target, on_cpu, hardware.nominal_flops, copied)

    @property
    def row_tokens(self) -> float:
        return self.tokens / self.rows

    @property
    def copies(self) -> bool:
        """Whether the rows are words that share a stem with their targets."""
        return self.copied_share >= _LEAST_COPIED and self.row_tokens <= _LONGEST_WORD

    @property
    def given_batch_tokens(self) -> float | None:
        rows = self.settings.batch_size
        return rows * self.row_tokens if rows else self.settings.batch_tokens

    def flops_per_token(self, profile: Profile) -> float:
        """To train on one token of a batch's budget."""
        layers = self.source_share * profile.source_weights + self.target_share * profile.target_weights
        attention = layers * self.row_tokens / (6 * profile.width)
        scored = min(profile.vocab_size, profile.shortlist or profile.vocab_size)
        products = 6 * (layers + attention + self.target_share * scored * profile.width)
        # The narrower the layers, the more of the time goes to all that is not a product.
        return products * (1 + 128 / profile.width)

    def planned_steps(self, flops_per_token: float, batch_tokens: float) -> float | None:
        seen = self.tokens_seen(flops_per_token, batch_tokens)
        return seen and max(1.0, seen / min(self.tokens, batch_tokens))

    def tokens_in_an_hour(self, flops_per_token: float) -> float:
        """What a run without a budget is planned for."""
        return 3600 * self.flops_per_second / flops_per_token

    def tokens_to_plan_for(self, flops_per_token: float) -> float:
        return self.tokens_seen(flops_per_token) or self.tokens_in_an_hour(flops_per_token)

    def tokens_seen(self, flops_per_token: float, batch_tokens: float | None = None) -> float | None:
        """How many tokens the budget allows in all; None if there is no budget."""
        settings = self.settings
        batch = min(self.tokens, batch_tokens or self.given_batch_tokens or _USUAL_BATCH_TOKENS)
        flops = budget_flops(settings, self.flops_per_second)
        limits = (
            flops and flops / flops_per_token,
            settings.epochs and settings.epochs * self.tokens,
            settings.steps and settings.steps * batch,
        )
        return min(filter(None, limits), default=None)


def budget_flops(settings: TrainSettings, flops_per_second: float) -> float | None:
    return _TRAINING_SHARE_OF_TIME * parse_duration(settings.time) * flops_per_second if settings.time else None
