"""Choose our Transformer's shape."""

from dataclasses import replace

from seqsmith.findings import UserError
from seqsmith.planning.workload import Workload
from seqsmith.runs.record import Profile
from seqsmith.settings.plan import Architecture
from seqsmith.settings.schema import Shape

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


def plan_architecture(settings: Shape, workload: Workload, vocab_size: int) -> tuple[str, Architecture]:
    """A size's name, and its shape with whatever the user set."""
    name, shape = (
        (settings.model, SIZES[settings.model]) if settings.model else _largest_that_pays(workload, vocab_size)
    )
    given = settings.model_dump(include=set(Architecture.__dataclass_fields__), exclude_none=True)
    if "width" in given:
        heads = next(count for count in range(max(4, given["width"] // 64), 0, -1) if given["width"] % count == 0)
        shape = replace(shape, ffn_width=4 * given["width"], heads=heads)
    shape = replace(shape, **given)
    if shape.width % shape.heads:
        message = f"--heads {shape.heads} does not divide the width, {shape.width}."
        raise UserError("bad-setting", message, "Change --heads or --width.")
    return name, shape


def profile_of(shape: Architecture, vocab_size: int) -> Profile:
    attention, feed_forward = 4 * shape.width**2, 2 * shape.width * shape.ffn_width
    source = shape.encoder_layers * (attention + feed_forward) + shape.decoder_layers * attention // 2
    target = shape.decoder_layers * (attention + attention // 2 + feed_forward)
    return Profile(shape.width, source, target, vocab_size)


def _largest_that_pays(workload: Workload, vocab_size: int) -> tuple[str, Architecture]:
    def pays(shape: Architecture) -> bool:
        profile = profile_of(shape, vocab_size)
        weights, cost = profile.source_weights + profile.target_weights, workload.flops_per_token(profile)
        seen, is_tiny = workload.tokens_seen(cost), shape.width <= SIZES["tiny"].width
        if seen and not workload.settings.time:
            needed = _SEEN_IN_STEPS
        else:
            needed = _SEEN_IN_TIME_BY_TINY if is_tiny else _SEEN_IN_TIME
        fits_corpus = is_tiny or workload.tokens >= _IN_CORPUS * weights
        return fits_corpus and (seen or workload.tokens_in_an_hour(cost)) >= needed * weights

    return next(((name, shape) for name, shape in reversed(_LADDER) if pays(shape)), _LADDER[0])
