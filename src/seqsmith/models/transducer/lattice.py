"""Sum over every way of editing a source into a target.

A cell (j, i) is the moment at which j target symbols are written and source symbol i is being read. Three kinds of
edge leave it, and `edges` holds their log-probabilities as (3, target positions, rows, source positions):

- deleting leads to (j, i + 1);
- staying writes symbol j and leads to (j + 1, i). The end token is written this way, at the source's end;
- advancing writes symbol j and leads to (j + 1, i + 1). It is impossible at the source's end.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

# Finite, since sums of edges are subtracted from each other.
IMPOSSIBLE = -1e4
# Smaller shares of the paths would only make subnormal gradients, which are slow.
_LEAST_SHARE = 1e-7


def at_the_start(like: Tensor) -> Tensor:
    return F.pad(torch.zeros_like(like[..., :1]), (0, like.shape[-1] - 1), value=IMPOSSIBLE)


def deleted_before(delete: Tensor) -> Tensor:
    return delete.cumsum(-1) - delete


def after_deleting(arrived: Tensor, deleted: Tensor) -> Tensor:
    """Any run of deletions at once, so that the loops below take one turn for each target symbol."""
    return deleted + (arrived - deleted).logcumsumexp(-1)


def reaching(edges: Tensor) -> Tensor:
    """The log-probability of coming to each cell."""
    delete, stay, advance = edges
    arrived, reached = at_the_start(delete[0]), []
    for deleted, staying, advancing in zip(deleted_before(delete), stay, advance, strict=True):
        reached.append(here := after_deleting(arrived, deleted))
        arrived = torch.logaddexp(here + staying, (here + advancing).roll(1, -1))
    return torch.stack(reached)


def prefix_log_probabilities(edges: Tensor, reached: Tensor) -> Tensor:
    """Of each target's first j + 1 symbols, as (target positions, rows)."""
    return (reached + edges[1:]).logsumexp((0, 3))


def path_shares(edges: Tensor, is_last: Tensor) -> tuple[Tensor, Tensor]:
    """Each row's log-probability, and the share of it that goes through each edge. `is_last` marks the end tokens."""
    reached, (delete, stay, advance) = reaching(edges), edges
    totals = (prefix_log_probabilities(edges, reached) * is_last).sum(0)
    # From right to left, where deleting is again a cumulative sum.
    turns = zip(
        *(each.flip(0, 2) for each in (-deleted_before(delete), stay, advance, is_last[..., None])), strict=True
    )
    rest, below, here = torch.full_like(delete[0], IMPOSSIBLE), [], []
    for deleted, staying, advancing, ends in turns:
        below.append(rest := rest.masked_fill(ends, 0))
        here.append(rest := after_deleting(torch.logaddexp(staying + rest, advancing + rest.roll(1, -1)), deleted))
    from_here, from_below = torch.stack(here).flip(0, 2), torch.stack(below).flip(0, 2)
    onward = torch.stack([F.pad(from_here[..., 1:], (0, 1), value=IMPOSSIBLE), from_below, from_below.roll(-1, -1)])
    shares = (reached - totals[:, None] + edges + onward).clamp_min(-30).exp()
    return totals, F.threshold(shares, _LEAST_SHARE, 0)


class LogLikelihood(torch.autograd.Function):
    """An edge's gradient is its share of the paths, so autograd need not follow the loops."""

    @staticmethod
    def forward(ctx: Any, edges: Tensor, is_last: Tensor) -> Tensor:
        totals, ctx.shares = path_shares(edges, is_last)
        return totals

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, None]:
        return ctx.shares * grads[0][:, None], None
