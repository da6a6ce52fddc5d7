"""Pick a beam's next tokens in few passes over the logits, which are (rows, hypotheses, vocabulary)."""

import math

import torch
from torch import Tensor

_CHUNK = 128  # tokens
_CPU_BLOCK = 1 << 19  # logits, which then stay in the cache from one pass to the next


def log_normalizers(logits: Tensor) -> Tensor:
    """`logsumexp` over the vocabulary, by exp2, which is twice as fast as exp on a CPU."""
    rows = max(1, _CPU_BLOCK // logits[0].numel()) if logits.is_cpu else len(logits)
    return torch.cat(list(map(_log_normalizers, logits.split(rows))))


def _log_normalizers(logits: Tensor) -> Tensor:
    largest, to_bits = logits.amax(-1, keepdim=True), 1 / math.log(2)
    return torch.add(largest * -to_bits, logits, alpha=to_bits).exp2_().sum(-1).log_().add_(largest[..., 0])


def best_candidates(logits: Tensor, offsets: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """Each row's largest sums of a logit and its hypothesis's offset: the sums, the hypotheses and the tokens."""
    _, hypotheses, vocabulary = logits.shape
    if hypotheses * vocabulary < 4 * count * _CHUNK:
        totals, places = (logits + offsets[..., None]).flatten(1).topk(min(count, hypotheses * vocabulary))
    else:
        totals, places = _by_chunks(logits, offsets, count)
    return totals, places // vocabulary, places % vocabulary


def _by_chunks(logits: Tensor, offsets: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The best `count` lie in the `count` chunks with the best maxima, and `amax` is far faster than `topk`."""
    vocabulary = logits.shape[2]
    whole = (vocabulary - 1) // _CHUNK  # one more chunk, which may be short, comes after these
    maxima = logits[..., : whole * _CHUNK].unflatten(2, (whole, _CHUNK)).amax(-1)
    maxima = torch.cat([maxima, logits[..., whole * _CHUNK :].amax(-1, keepdim=True)], dim=2)
    chunks = maxima.add_(offsets[..., None]).flatten(1).topk(count, sorted=False).indices
    parents = chunks // (whole + 1)
    tokens = (chunks % (whole + 1) * _CHUNK)[..., None] + torch.arange(_CHUNK, device=logits.device)
    places = (tokens.clamp_max(vocabulary - 1) + (parents * vocabulary)[..., None]).flatten(1)
    totals = logits.flatten(1).gather(1, places).view_as(tokens).add_(offsets.gather(1, parents)[..., None])
    totals, ranks = totals.masked_fill_(tokens >= vocabulary, -torch.inf).flatten(1).topk(count)
    return totals, places.gather(1, ranks)
