"""Makes every shape static, as accelerators want them.

Each array is padded to the most that its lengths can be. The padding holds anything, until just
before a reduction, a product or a sort, where it is replaced by what leaves the result unchanged.
Read `layout.py` first, and then `padder.py`.
"""

from __future__ import annotations

from collections.abc import Callable

from ... import passes
from ...ir import Atom, Block, Builder, Op, Shape
from ..batching.divergence import Divergence
from ..batching.inward import push_whole
from .capacities import Capacities
from .guessing import Guesser, Overflow
from .layout import Axis, Padded, fit
from .lengths import lengths_kept_at_end
from .padder import TOO_LARGE, Padder, is_absurd


def make_static(block: Block, guesser: Guesser, padder: Callable[..., Padder] = Padder) -> Block:
    """A block of static shapes and no maps, for one whose parameters have static shapes.

    Each result is at the start of its buffer. After the results come their run-time lengths.
    """

    def pad(block: Block) -> Block:
        b = Builder()
        copier = padder(b, Capacities(block, guesser), lengths_kept_at_end(block))
        copier.inline(block, [param.atom for param in block.params])
        buffers = [_handed_back(b, copier.padded(x), x.type.shape) for x in block.results]
        lengths = [copier.atom(n) for x in block.results for n in x.type.shape if n.terms]
        return b.scope.finish([*buffers, *lengths], block.params)

    return passes.simplify(passes.run(block, pad, _push_maps))


def _handed_back(b: Builder, x: Padded, shape: Shape) -> Atom:
    """No length is returned for a fixed axis, so it has no padding, even if its parts varied."""
    axes = [
        Axis(axis.length, axis.capacity if n.terms else min(axis.capacity, max(n.offset, 0)))
        for axis, n in zip(x.axes, shape, strict=True)
    ]
    return fit(b, x, axes)


def _push_maps(block: Block) -> Block:
    return passes.rebuild(passes.simplify(block), _Pusher) if passes.has_calls(block) else block


class _Pusher(passes.Copier):
    """Padded lanes agree on their shapes, so every map can be pushed inward."""

    def call(self, op: Op) -> None:
        push_whole(self, op, Divergence(_push_maps(op.regions[0])))
