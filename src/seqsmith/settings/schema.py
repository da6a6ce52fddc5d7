"""Every setting, with its type, range and help. `None` means that seqsmith chooses."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from seqsmith.settings.fairseq import FairseqResumable, FairseqShape, FairseqWays
from seqsmith.settings.field_types import (
    ROLES,
    Allowable,
    Count,
    DurationText,
    IntervalText,
    MetricName,
    Natural,
    NonNegative,
    OneOrTwo,
    PathText,
    PercentText,
    Positive,
    RougeUnits,
    Seed,
    Share,
    Texts,
    Units,
    comma_separated,
    listed,
    listed_roles,
    parsable_by,
    role_and_token,
    speaker_and_token,
    text_encoding,
)
from seqsmith.settings.values import joined_files
from seqsmith.settings.ways import SearchRules, Ways

USUAL_MOMENTUM = {"sgd": 0.0, "nag": 0.99, "adadelta": 0.9}  # of each optimizer that has one


def setting(default: Any, description: str, *, unset: str = "auto") -> Any:
    """Declare a setting. `unset` says in the help what an empty default stands for."""
    return Field(default, description=description, json_schema_extra={"unset": unset})


class Settings(BaseModel):
    """A group of settings. The docstring of each subclass is its heading in the help and the reference."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True
    )


class Reading(Settings):
    """Reading"""

    header: bool | None = setting(None, "Whether a table has a row that names its columns.")
    encoding: Annotated[str, parsable_by(text_encoding)] | None = setting(
        None, "The encoding of files that are not UTF-8, such as cp949."
    )
    delimiter: Annotated[str, Field(pattern=r'^[^"\r\n]+$')] | None = setting(
        None, "What separates cells: tab, or any text."
    )
    quotes: bool | None = setting(None, "Whether double quotes enclose cells, or are text.")
    skip_rows: Annotated[int, Field(ge=0, lt=2**31)] | None = setting(
        None, "Lines to pass over at the top.", unset="titles above a header"
    )
    sheet: str | None = setting(None, "Which sheet of a workbook, or which list in a JSON file.", unset="the only one")

    @property
    def separator(self) -> str | None:
        named = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " "}
        return named.get(self.delimiter or "", self.delimiter)


class Columns(Reading):
    """Columns"""

    source: str | None = setting(
        None, "The column of inputs. Give its name, its number from 1, or a dotted path in JSON."
    )
    target: Texts = setting([], "The output column. Repeat it for several references.")
    features: str | None = setting(None, "A column of tags such as V;PST, one symbol each.", unset="none")
    template: str | None = setting(
        None, "A source from several columns, such as '{instruction}\\n{input}'.", unset="none"
    )


class Files(Settings):
    """Data"""

    data: OneOrTwo = setting(
        [], "The training pairs: one table, a folder of them, or two line-aligned files.", unset="none"
    )
    valid: Texts = setting(
        [], "Validation pairs, in one or two files. With --mix, repeat it for each set.", unset="held out from the data"
    )
    test: Texts = setting([], "Test pairs, scored once with the best checkpoint.", unset="none")
    mix: Texts = setting(
        [], "A further data set; a comma joins two aligned files. Repeat it for several.", unset="none"
    )

    @property
    def all_files(self) -> list[str]:
        return [file for name in Files.model_fields for each in getattr(self, name) for file in joined_files(each)]

    def with_paths(self, change: Callable[[str], str]) -> dict[str, list[str]]:
        """These settings, with each file's name changed."""
        return {
            name: [",".join(map(change, joined_files(each))) for each in getattr(self, name)]
            for name in Files.model_fields
        }


class Mixing(Settings):
    """Data"""

    weights: Annotated[list[Positive], BeforeValidator(comma_separated)] = setting(
        [], "Each data set's share of the training rows, such as 3,1.", unset="by their sizes"
    )
    tag_by_file: bool = setting(False, "Give each row its file's name as a feature.")
    both_directions: bool = setting(False, "Also learn each pair from target to source, with the feature `reverse`.")
    group_by: str | None = setting(
        None, "A column whose rows stay together when validation rows are held out.", unset="the source"
    )


class PairSettings(Columns, Mixing, Files):
    """All that decides which pairs are read."""


class Vocabulary(Settings):
    """Units"""

    source_units: Units | None = setting(None, "What a source is cut into. Words are split at spaces.")
    target_units: Units | None = setting(None, "What a target is cut into.")
    vocab_size: Count | None = setting(None, "The most subwords to learn, or the most words to keep.")
    max_row_tokens: Count = setting(
        1024, "The most tokens in a training row. A longer one is left out, or for a Hugging Face model, cut."
    )
    truncate: Literal["left", "right"] | None = setting(
        None, "Cut a source that is too long, at its start or its end.", unset="left for conversations"
    )
    add_tokens: Annotated[list[Annotated[str, Field(pattern=r"[^ ]")]], BeforeValidator(listed)] = setting(
        [], "Text to keep as one token, in inputs and outputs. Repeat it for several.", unset="none"
    )
    prefix: str | None = setting(None, "Text to put before every source, such as 'summarize: '.", unset="none")


class Shape(Settings):
    """Model"""

    model: PathText | None = setting(
        None,
        "What to train. For a list of words, give best. The other choices are transducer, lstm, a Transformer's size "
        "(tiny, small, base, big), a Hugging Face model's name or folder, a config.json, and a run to start from.",
    )
    encoder_layers: Count | None = setting(None, "Layers in the encoder.")
    decoder_layers: Count | None = setting(None, "Layers in the decoder.")
    width: Count | None = setting(None, "The width of embeddings and hidden states.")
    ffn_width: Count | None = setting(None, "The inner width of the feed-forward blocks.")
    heads: Count | None = setting(None, "Attention heads. They must divide the width.")
    norm: Literal["pre", "post", "pre-post", "post-pre"] | None = setting(
        None, "Where the layer norms stand; or for the encoder, and then the decoder.", unset="pre"
    )
    tie: Literal["all", "decoder", "none"] | None = setting(
        None, "Which of the source, target and output embeddings are one table.", unset="all"
    )
    activation: Literal["relu", "gelu"] | None = setting(
        None, "The activation function of the feed-forward blocks.", unset="relu"
    )
    backwards: bool | None = setting(None, "Read and write each row from its end.", unset="off")


class Pretrained(Settings):
    """Hugging Face models"""

    tokenizer: PathText | None = setting(None, "A tokenizer's name or folder.", unset="the model's, or a new one")
    special_tokens: Annotated[list[Annotated[str, parsable_by(role_and_token)]], BeforeValidator(listed_roles)] = (
        setting([], f"ROLE=TEXT, for a role among {', '.join(ROLES)}. Repeat it for several.", unset="the tokenizer's")
    )
    source_language: str | None = setting(None, "A multilingual model's code for the source.", unset="none")
    target_language: str | None = setting(None, "A multilingual model's code for the target.", unset="none")
    lora: Count | None = setting(None, "Train only LoRA adapters of this rank, and added tokens.", unset="off")
    lora_alpha: Count | None = setting(
        None, "An adapter's output is scaled by this over the rank.", unset="twice the rank"
    )
    lora_modules: Annotated[list[str], BeforeValidator(comma_separated)] = setting(
        [], "The layers that get adapters, by the ends of their names: q_proj,v_proj.", unset="all linear layers"
    )
    chat_template: bool | None = setting(
        None, "Write each source through the model's chat template.", unset="if it has one"
    )
    speaker_tokens: Annotated[list[Annotated[str, parsable_by(speaker_and_token)]], BeforeValidator(listed_roles)] = (
        setting([], "SPEAKER=TEXT, a token to begin that speaker's turns. Repeat it for several.", unset="none")
    )
    system: str | None = setting(None, "The system prompt of every chat that has none.", unset="the template's")

    @property
    def roles(self) -> dict[str, str]:
        return dict(map(role_and_token, self.special_tokens))

    @property
    def speakers(self) -> dict[str, str]:
        return dict(map(speaker_and_token, self.speaker_tokens))


class Budget(Settings):
    """Budget"""

    time: DurationText | None = setting(
        None, "How long the whole command may take, such as 90s, 2m or 1h.", unset="none"
    )
    epochs: Count | None = setting(None, "Passes over the training data.", unset="none")
    steps: Count | None = setting(None, "Updates of the weights.", unset="none")


class Optimization(Settings):
    """Optimization"""

    optimizer: Literal["muon", "adamw", "fairseq-adam", "sgd", "nag", "adadelta"] | None = setting(
        None, "The rule that updates the weights. The last four choices work as fairseq's do."
    )
    momentum: Share | None = setting(
        None, "The momentum of sgd and nag. For adadelta, it is the decay of its averages.", unset="0, 0.99 and 0.9"
    )
    adam_betas: Annotated[list[Share], Field(min_length=2, max_length=2), BeforeValidator(comma_separated)] = setting(
        [0.9, 0.98], "Adam's two rates of decay."
    )
    adam_eps: Positive = setting(1e-8, "What keeps the divisor of Adam or Adadelta above zero.")
    lr: Positive | None = setting(None, "The peak learning rate.")
    schedule: Literal["wsd", "cosine", "inverse-sqrt", "constant"] = setting(
        "wsd", "How the rate changes after warm-up. With wsd it stays constant, and then falls in a straight line."
    )
    warmup: Natural | PercentText | None = setting(
        None, "Steps over which the rate rises to its peak, or a share of the budget, such as 10%."
    )
    warmup_from: NonNegative = setting(0.0, "With inverse-sqrt, the rate of the first step.")
    batch_tokens: Count | None = setting(None, "Tokens in one update; a row counts as its longer side.")
    batch_size: Count | None = setting(None, "Rows in one update, in place of --batch-tokens.", unset="none")
    dropout: Share | None = setting(None, "The dropout rate. A pretrained model otherwise keeps its own.")
    attention_dropout: Share | None = setting(None, "Dropout on our Transformer's attention weights.", unset="0")
    activation_dropout: Share | None = setting(None, "Dropout within its feed-forward blocks.", unset="0")
    join_rows: Annotated[float, Field(ge=0, le=1)] | None = setting(
        None, "The share of updates, from 0 to 1, in which our Transformer reads two rows as one."
    )
    made_up_stems: Annotated[float, Field(ge=0, le=1)] | None = setting(
        None, "The share of rows, from 0 to 1, in which the part that both sides share is changed at random."
    )
    shortlist: Natural | None = setting(
        None, "How many tokens of the vocabulary our Transformer scores in a training step; 0 is all of them."
    )
    label_smoothing: Share | None = setting(
        None, "Probability spread evenly over the vocabulary. It makes long outputs seem less likely than they are."
    )
    weight_decay: NonNegative | None = setting(
        None, "How strongly the weight matrices shrink towards zero, as in AdamW."
    )
    clip_norm: NonNegative = setting(1.0, "The largest gradient norm; 0 turns clipping off.")
    average: bool | None = setting(None, "Average recent weights, and keep them if they validate better.")
    seed: Seed = setting(1, "Seeds the first weights, the order of batches, and dropout.")


class Rouge(Settings):
    """Metrics"""

    rouge_units: RougeUnits = setting("word", "What ROUGE counts: words, English stems or Korean morphemes.")


class Validation(Settings):
    """Validation"""

    metric: Annotated[list[MetricName], BeforeValidator(listed)] = setting(
        [], "What validation measures, or your own FILE:FUNCTION. Repeat it; the first selects the best checkpoint."
    )
    patience: Count | None = setting(
        None,
        "End after this many validations with no better score and no lower loss. With a budget, it is off by default.",
    )
    eval_every: IntervalText | None = setting(
        None, "How often to validate, in steps (200), time (5m) or epochs (1epoch). Commas join several."
    )
    valid_rows: Count | None = setting(None, "The most validation rows to use each time.")


class Saving(Settings):
    """Saving"""

    save_every: IntervalText = setting(
        "5m", "How often to save, in steps, time or epochs. A new best is saved at once."
    )
    keep: Count | Literal["all"] = setting(2, "How many recent checkpoints stay, beside the best.")
    keep_best: Count = setting(1, "How many of the best stay.")
    keep_steps: Count | Literal["all"] | None = setting(
        None, "How many of those from within an epoch stay; --keep then counts the others.", unset="counted in --keep"
    )


class Beam(Settings):
    """Decoding"""

    beam: Annotated[int, Field(ge=1, le=1000)] = setting(
        4, "How many partial outputs the search keeps at each step. 1 is greedy."
    )
    max_length: Count | None = setting(None, "The most tokens in an output.", unset="from the data")
    length_penalty: Annotated[float, Field(ge=-10, le=10)] = setting(
        1.0, "Higher values favour longer outputs. With 0, the likeliest output wins, whatever its length."
    )
    no_repeat_ngram: Natural = setting(0, "Never repeat a run of this many tokens; 0 allows all.")
    min_length: Natural = setting(0, "The fewest tokens in an output.")
    repetition_penalty: Annotated[float, Field(ge=1, le=100)] = setting(
        1.0, "Above 1, a token that the output already holds becomes less likely."
    )

    @model_validator(mode="after")
    def _lengths_in_order(self) -> Self:
        if self.max_length and self.min_length > self.max_length:
            raise ValueError(f"--min-length {self.min_length} is more than --max-length {self.max_length}")
        return self


class Output(Settings):
    """Outputs"""

    nbest: Annotated[int, Field(ge=1, le=1000)] = setting(1, "Outputs for each input, best first.")
    sample: bool = setting(False, "Draw outputs at random instead of searching.")
    temperature: Positive = setting(1.0, "With --sample: below 1 is safer, above 1 more varied.")
    top_p: Annotated[float, Field(gt=0, le=1)] = setting(
        1.0, "With --sample: draw from the likeliest tokens that together hold this probability."
    )
    top_k: Count | None = setting(None, "With --sample: draw from only this many of the likeliest tokens.", unset="all")
    seed: Seed | None = setting(None, "With --sample: makes the draws repeatable.", unset="random")
    by_sentence: bool = setting(False, "Cut each input into sentences, and join their outputs.")
    glossary: PathText | None = setting(
        None, "Pairs of a term and its translation. A term in the input brings that into the output.", unset="none"
    )
    postprocess: PathText | None = setting(
        None, "FILE:FUNCTION that rewrites each output. It may also take `source`.", unset="none"
    )


class Answering(Settings):
    """Answers"""

    lexicon: PathText | None = setting(None, "Pairs whose outputs are taken as they are, not predicted.", unset="none")
    mass: Annotated[float, Field(gt=0, le=1)] | None = setting(
        None,
        "Of the --nbest (10) outputs, list only the first that hold this share of their probability.",
        unset="none",
    )
    least_sure_first: bool = setting(False, "Sort the inputs by the probability of their first output.")
    cells: PathText | None = setting(
        None, "A file of sets of tags. Each input is predicted for every one.", unset="none"
    )
    wide: bool = setting(False, "With --cells: a row for each lemma, and a column for each cell.")


class Contrast(Settings):
    """With --data"""

    at: str | None = setting(
        None, "One row of each output: a position from 1, one from -1 at the end, or a symbol.", unset="all"
    )
    at_column: str | None = setting(None, "A column that gives --at for each word.", unset="none")
    sum: PathText | None = setting(
        None, "Sum the weights by position, by syllable, or by a table of segments and their classes.", unset="none"
    )
    from_end: bool = setting(False, "Count those positions or syllables from -1 at the end.")
    by: str | None = setting(None, "A column of groups, whose mean weights are contrasted.", unset="none")
    summary: PathText | None = setting(None, "A table for those contrasts.", unset="none")
    plot: PathText | None = setting(None, "A .png, .svg or .pdf picture of them.", unset="none")

    @model_validator(mode="after")
    def _no_idle_setting(self) -> Self:
        if self.at and self.at_column:
            raise ValueError("--at and --at-column both pick the row: give only one")
        if (self.summary or self.plot) and not self.by:
            raise ValueError("--summary and --plot show groups: add --by COLUMN")
        if self.from_end and self.sum not in ("position", "syllable"):
            raise ValueError("--from-end counts positions or syllables: add --sum position or --sum syllable")
        return self


class Picture(Settings):
    """Attention"""

    kind: Literal["cross", "encoder", "decoder"] = setting(
        "cross", "Which attention to show; cross is from output to input."
    )
    layer: Count | Literal["mean", "all"] = setting("all", "A layer's number, from 1.")
    head: Count | Literal["mean", "all"] = setting("mean", "A head's number, from 1.")


class Machine(Settings):
    """Hardware"""

    device: str | None = setting(None, "cpu, cuda, cuda:N or mps.")
    precision: Literal["fp32", "bf16", "fp16"] | None = setting(
        None, "The precision of the arithmetic. The weights stay in fp32."
    )


class Scale(Settings):
    """Hardware"""

    devices: Count | None = setting(None, "How many GPUs of this machine to use; on a CPU, processes.", unset="1")
    rank_timeout: DurationText = setting("10m", "How long a rank waits for the others before it gives up.")
    micro_batch_tokens: Count | None = setting(None, "Tokens computed at once. It changes memory, not the batch.")
    activation_checkpointing: bool = setting(False, "Compute activations twice instead of keeping them in memory.")


class Memo(Settings):
    """Run"""

    memo: str = setting("", "A note on what the run is for.", unset="none")


class Place(Settings):
    """Run"""

    out: PathText | None = setting(None, "The run's folder.", unset="a name under runs/, or $SEQSMITH_HOME")


class Identity(Place):
    """Run"""

    allow: Annotated[list[Allowable], BeforeValidator(listed)] = setting(
        [], "Go on despite an error with this code.", unset="none"
    )


class Tracking(Settings):
    """Run"""

    track: Annotated[list[Literal["mlflow", "tensorboard"]], BeforeValidator(listed)] = setting(
        [], "Also send the settings, the metrics and the best model there.", unset="none"
    )


class Searching(Settings):
    """Search"""

    trials: Count = setting(12, "How many runs to try, in all. A larger number goes on with a finished search.")
    space: Texts = setting(
        [],
        "What to vary: lr=1e-4..1e-2:log, or dropout=0.1,0.3. Repeat it for several.",
        unset="values near the automatic ones",
    )
    prune: bool = setting(True, "Stop a trial that is behind the median of the finished ones.")
    storage: str | None = setting(None, "A postgresql:// address, to share the study.", unset="a file in --out")
    study: str | None = setting(None, "The study's name there.", unset="from the data and the settings")


class Scoring(Rouge):
    """Metrics"""

    metric: Annotated[list[MetricName], BeforeValidator(listed)] = setting(
        [], "What to measure, or your own FILE:FUNCTION. Repeat it for several.", unset="those that suit the references"
    )


class Decoding(Output, Beam):
    @property
    def rules(self) -> SearchRules:
        return SearchRules()

    @model_validator(mode="after")
    def _no_idle_setting(self) -> Self:
        if not self.sample and (self.temperature != 1 or self.top_p != 1 or self.top_k):
            raise ValueError("--temperature, --top-p and --top-k only change sampling: add --sample")
        if self.sample and self.glossary:
            raise ValueError("--glossary works by searching: leave --sample out")
        if self.by_sentence and self.nbest > 1:
            raise ValueError("--by-sentence gives one output for each input: leave --nbest out")
        return self


class Judging(Settings):
    """Budget"""

    time: DurationText | None = setting(
        None, "Also train models for this long in all, to judge the rows that they did not see.", unset="rules alone"
    )


class Auditing(Machine, Judging, PairSettings):
    """What `audit` takes."""


class ScriptSettings(Tracking, Memo, Place):
    """What `run` takes."""


class Resumable(FairseqResumable, Scale, Machine, Saving, Tracking, Memo, Budget):
    """What may change when a run goes on."""


# Pydantic lists the fields of the last base first.
class TrainSettings(
    FairseqResumable,
    FairseqShape,
    Scale,
    Machine,
    Beam,
    Saving,
    Rouge,
    Validation,
    Optimization,
    Pretrained,
    Shape,
    Vocabulary,
    Tracking,
    Memo,
    Identity,
    Budget,
    PairSettings,
):
    fairseq: FairseqWays | None = None  # no flag: `seqsmith fairseq train` writes it

    @property
    def ways(self) -> Ways:
        return self.fairseq.ways(self.stop_min_lr) if self.fairseq else Ways()

    @model_validator(mode="after")
    def _no_clash(self) -> Self:
        if self.batch_tokens and self.batch_size and not self.ways.fixed_batch_multiple:
            raise ValueError("--batch-tokens and --batch-size both set the batch: give only one")
        if (self.fairseq_files or self.stop_min_lr) and not self.fairseq:
            raise ValueError("fairseq_files and stop_min_lr belong to a run of `seqsmith fairseq train`")
        if self.chat_template and self.speaker_tokens:
            raise ValueError("--chat-template and --speaker-tokens both frame the turns: give only one")
        if self.warmup_from and self.schedule != "inverse-sqrt" and self.ways.annealing.patience is None:
            raise ValueError("--warmup-from only changes --schedule inverse-sqrt")
        if self.optimizer in USUAL_MOMENTUM and not self.lr:
            raise ValueError(f"--optimizer {self.optimizer} has no automatic rate: add --lr")
        if self.momentum is not None and self.optimizer not in USUAL_MOMENTUM:
            raise ValueError("--momentum only changes --optimizer sgd, nag and adadelta")
        return self
