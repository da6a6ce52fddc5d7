"""Choose our Transformer's shape."""

from dataclasses import replace

from seqsmith.findings import UserError
from seqsmith.planning.workload import Workload
from seqsmith.runs.record import Profile
from seqsmith.settings.plan import Architecture
from seqsmith.settings.schema import Shape
from seqsmith.settings.values import parse_duration

SIZES = {
    "tiny": Architecture(encoder_layers=3, decoder_layers=2, width=128, ffn_width=512, heads=4),
    "small": Architecture(encoder_layers=4, decoder_layers=3, width=256, ffn_width=1024, heads=4),
    "base": Architecture(encoder_layers=6, decoder_layers=6, width=512, ffn_width=2048, heads=8),
    "big": Architecture(encoder_layers=6, decoder_layers=6, width=1024, ffn_width=4096, heads=16),
}
# What `auto` chooses from, smallest first: `tiny` at several widths, and then the others.
_LADDER = [("tiny", replace(SIZES["tiny"], width=width, ffn_width=4 * width)) for width in (64, 96, 128, 192)]
_LADDER += [*SIZES.items()][1:]
# A shape is chosen only if the corpus, and what the budget lets it see, hold this many tokens for each weight.
# Against a clock a larger shape also costs steps, so there it must see more.
_IN_CORPUS, _SEEN_IN_TIME, _SEEN_IN_STEPS = 0.05, 2.5, 0.5
# Up to `tiny`, much of a step's time is overhead, so narrowing buys few steps. Nor does it help a small corpus.
_SEEN_IN_TIME_BY_TINY = 1.0
# With a large vocabulary, the first epochs mostly teach its table, so there more rows gain more than more layers do.
_SHALLOW = [Architecture(2, 1, width, ffn_width, 4) for width, ffn_width in ((64, 128), (96, 128), (128, 256))]
_MOST_EPOCHS_FOR_SHALLOW, _SEEN_BY_SHALLOW = 8, 3.5
_SIZE_SETTINGS = ("encoder_layers", "decoder_layers", "width", "ffn_width")

_SHORTLIST, _SHORT_RUN_SECONDS = 1280, 600
LARGE_VOCABULARY = 2 * _SHORTLIST


def plan_architecture(settings: Shape, workload: Workload, vocab_size: int) -> tuple[str, Architecture]:
    """A size's name, and its shape with whatever the user set."""
    given = settings.model_dump(include=set(Architecture.__dataclass_fields__), exclude_none=True)
    if settings.model:
        name, shape = settings.model, SIZES[settings.model]
    elif given.keys().isdisjoint(_SIZE_SETTINGS) and (shallow := _shallow_shape(workload, vocab_size)):
        name, shape = "tiny", shallow
    else:
        name, shape = _largest_that_pays(workload, vocab_size)
    if "width" in given:
        heads = next(count for count in range(max(4, given["width"] // 64), 0, -1) if given["width"] % count == 0)
        shape = replace(shape, ffn_width=4 * given["width"], heads=heads)
    return name, replace(shape, **given)


def require_possible(shape: Architecture) -> None:
    for side in (shape.encoder, shape.decoder):
        if side.width % side.heads:
            message = f"--heads {side.heads} does not divide the width, {side.width}."
            fix = "Change --heads or --width; among fairseq's flags, that side's attention-heads or embed-dim."
            raise UserError("bad-setting", message, fix)
    if shape.tie == "all" and shape.encoder.width != shape.decoder.width:
        message = "One table of embeddings cannot serve an encoder and a decoder of different widths."
        raise UserError("bad-setting", message, "Give both the same width, or share only the decoder's embeddings.")


def plan_shortlist(workload: Workload, vocab_size: int) -> int | None:
    """Only where the time that it saves buys steps, and only if it leaves out half of the vocabulary."""
    settings = workload.settings
    if settings.shortlist is not None or not (settings.time and workload.on_cpu) or settings.ways.data_is_encoded:
        return settings.shortlist
    least = _SHORTLIST if parse_duration(settings.time) <= _SHORT_RUN_SECONDS else 2 * _SHORTLIST
    size = max(least, round(vocab_size / 6 / 256) * 256)
    return size if vocab_size >= 2 * size else None


def profile_of(shape: Architecture, vocab_size: int, shortlist: int | None = None) -> Profile:
    encoder, decoder = shape.encoder, shape.decoder
    source = encoder.layers * encoder.width * (4 * encoder.width + 2 * encoder.ffn_width)
    source += decoder.layers * 2 * encoder.width * decoder.width  # the keys and values that the decoder attends to
    target = decoder.layers * decoder.width * (6 * decoder.width + 2 * decoder.ffn_width)
    return Profile(shape.width, source, target, vocab_size, shortlist=shortlist)


def _weights_and_cost(shape: Architecture, workload: Workload, vocab_size: int) -> tuple[int, float]:
    profile = profile_of(shape, vocab_size, plan_shortlist(workload, vocab_size))
    return profile.source_weights + profile.target_weights, workload.flops_per_token(profile)


def _shallow_shape(workload: Workload, vocab_size: int) -> Architecture | None:
    """If the time is too short for `tiny`."""

    def seen_by(shape: Architecture) -> tuple[float, float]:
        """Tokens for each weight, and epochs."""
        weights, cost = _weights_and_cost(shape, workload, vocab_size)
        seen = workload.tokens_seen(cost) or 0
        return seen / weights, seen / workload.tokens

    a_weight, epochs = seen_by(SIZES["tiny"])
    is_short = workload.settings.time and a_weight < _SEEN_IN_TIME and epochs < _MOST_EPOCHS_FOR_SHALLOW
    if not is_short or vocab_size < LARGE_VOCABULARY:
        return None
    return next((shape for shape in reversed(_SHALLOW) if seen_by(shape)[0] >= _SEEN_BY_SHALLOW), _SHALLOW[0])


def _largest_that_pays(workload: Workload, vocab_size: int) -> tuple[str, Architecture]:
    def pays(shape: Architecture) -> bool:
        weights, cost = _weights_and_cost(shape, workload, vocab_size)
        seen, is_tiny = workload.tokens_seen(cost), shape.width <= SIZES["tiny"].width
        if seen and not workload.settings.time:
            needed = _SEEN_IN_STEPS
        else:
            needed = _SEEN_IN_TIME_BY_TINY if is_tiny else _SEEN_IN_TIME
        fits_corpus = is_tiny or workload.tokens >= _IN_CORPUS * weights
        return fits_corpus and (seen or workload.tokens_in_an_hour(cost)) >= needed * weights

    return next(((name, shape) for name, shape in reversed(_LADDER) if pays(shape)), _LADDER[0])
