"""Choose the network's shape."""

from dataclasses import replace

from seqsmith.findings import UserError, suggestion
from seqsmith.planning.workload import Workload, budget_flops
from seqsmith.settings.plan import Architecture
from seqsmith.settings.schema import Shape

SIZES = {
    "tiny": Architecture(encoder_layers=3, decoder_layers=2, width=128, ffn_width=512, heads=4),
    "small": Architecture(encoder_layers=4, decoder_layers=3, width=256, ffn_width=1024, heads=4),
    "base": Architecture(encoder_layers=6, decoder_layers=6, width=512, ffn_width=2048, heads=8),
    "big": Architecture(encoder_layers=6, decoder_layers=6, width=1024, ffn_width=4096, heads=16),
}
# What `auto` chooses from, smallest first. Below `tiny` it narrows that size.
_LADDER = [("tiny", replace(SIZES["tiny"], width=width, ffn_width=4 * width)) for width in (64, 96)] + [*SIZES.items()]
# A shape is chosen only if the corpus, and what the time lets it see, hold this many tokens for each weight.
_CORPUS_TOKENS_PER_WEIGHT = 0.05
_SEEN_TOKENS_PER_WEIGHT = 2.5
_SECONDS_WITHOUT_A_CLOCK = 3600


def require_known_size(name: str | None) -> None:
    if name is not None and name not in SIZES:
        fix = suggestion(name, SIZES) + f"The sizes are auto, {', '.join(SIZES)}."
        raise UserError("unknown-model", f"--model {name} is not a size.", fix)


def plan_architecture(settings: Shape, workload: Workload) -> tuple[str, Architecture]:
    """A size's name, and its shape with whatever the user set."""
    name, shape = (settings.model, SIZES[settings.model]) if settings.model else _largest_that_pays(workload)
    given = settings.model_dump(include=set(Architecture.__dataclass_fields__), exclude_none=True)
    if "width" in given:
        heads = next(count for count in range(max(4, given["width"] // 64), 0, -1) if given["width"] % count == 0)
        shape = replace(shape, ffn_width=4 * given["width"], heads=heads)
    shape = replace(shape, **given)
    if shape.width % shape.heads:
        message = f"--heads {shape.heads} does not divide the width, {shape.width}."
        raise UserError("bad-setting", message, "Change --heads or --width.")
    return name, shape


def layer_weights(shape: Architecture) -> int:
    attention, feed_forward = 4 * shape.width**2, 2 * shape.width * shape.ffn_width
    return shape.encoder_layers * (attention + feed_forward) + shape.decoder_layers * (2 * attention + feed_forward)


def flops_per_token(shape: Architecture, workload: Workload) -> float:
    """To train on one token of a batch's budget."""
    attention = 2 * workload.row_tokens * shape.width * (shape.encoder_layers + 2 * shape.decoder_layers)
    layers = layer_weights(shape) * (workload.source_share + workload.target_share) / 2
    products = 6 * (layers + attention + workload.target_share * workload.vocab_size * shape.width)
    # The narrower the layers, the more of the time goes to all that is not a product.
    return products * (1 + 128 / shape.width)


def _largest_that_pays(workload: Workload) -> tuple[str, Architecture]:
    speed = workload.flops_per_second
    flops = budget_flops(workload.settings, speed) or _SECONDS_WITHOUT_A_CLOCK * speed

    def pays(shape: Architecture) -> bool:
        weights, seen = layer_weights(shape), flops / flops_per_token(shape, workload)
        return workload.tokens >= _CORPUS_TOKENS_PER_WEIGHT * weights and seen >= _SEEN_TOKENS_PER_WEIGHT * weights

    return next(((name, shape) for name, shape in reversed(_LADDER) if pays(shape)), _LADDER[0])
