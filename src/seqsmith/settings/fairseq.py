"""What `seqsmith fairseq` stores under `fairseq:` in a run's settings: fairseq's ways, where they are not ours."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from seqsmith.settings.ways import Ways

_Count = Annotated[int, Field(ge=1)]


class _Block(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class LengthRule(_Block):
    """An output has at most `a` times its batch's widest source, plus `b`, tokens."""

    max_len_a: Annotated[float, Field(ge=0)] = 0.0
    max_len_b: Annotated[int, Field(ge=0)] = 200
    min_len: Annotated[int, Field(ge=0)] = 1
    unkpen: float = 0.0


class FairseqWays(LengthRule):
    source_lang: str
    target_lang: str
    train_subset: str = "train"
    valid_subset: str | None  # None: no validation
    max_source_positions: _Count = 1024
    max_target_positions: _Count = 1024
    skip_long_valid_rows: bool = False
    # `batch_tokens` and `batch_size` then bound each batch, padding included.
    update_freq: _Count = 1
    distributed_world_size: _Count = 1
    batch_multiple: _Count = 8
    valid_tokens: _Count | None = None
    valid_size: _Count | None = None
    validate_after: Annotated[int, Field(ge=0)] = 0
    smoothed_loss_selects: bool = True
    bleu_remove_bpe: str | None = None
    bleu_detok: Literal["space", "moses"] = "space"
    bleu_tokenized: bool = False
    bleu_language: str = "en"

    @property
    def ways(self) -> Ways:
        return Ways(
            data_is_encoded=True,
            fixed_batch_multiple=self.batch_multiple,
            batches_per_update=self.update_freq * self.distributed_world_size,
            bests_are_interim=True,
            folder_may_hold_logs=True,
        )

    def selecting_score(self, metric: str) -> str:
        """The key, in a validation's metrics, of the score that chooses the best checkpoint."""
        if metric == "bleu":
            return metric
        return "objective" if self.smoothed_loss_selects else "loss"
