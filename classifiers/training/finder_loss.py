"""What the finder's training minimises."""

from torch import Tensor
from torch.nn import functional

from acquisition.scenes.labels import Content
from classifiers.finder.maps import (
    CONTENT_CHANNELS,
    OFFSET_CHANNELS,
    SIZE_CHANNEL,
    SURENESS_CHANNEL,
    VERDICT_CHANNEL,
)
from classifiers.training.finder_batches import FinderTruth
from classifiers.training.finder_network import OFFSET_UNIT_PX, SIZE_UNIT_PX

_NEAR_SHARE_OF_SIZE = 0.25
_SEEN_CHANCE = 0.1


def finder_loss(raw: Tensor, *maps: Tensor) -> Tensor:
    """Sum the errors in raw `(pictures, channels, rows, columns)` maps, against a `FinderTruth`'s."""
    truth = FinderTruth(*maps)
    cells = raw.permute(0, 2, 3, 1)
    log_chances = cells[..., CONTENT_CHANNELS].log_softmax(-1)
    is_far = functional.max_pool2d(truth.contents[:, Content.SPECIMEN], 3, 1, 1) == 0
    return (
        4 * _content_loss(log_chances, is_far, truth)
        + _shape_loss(cells, truth)
        + 1.5 * _verdict_loss(cells, log_chances.detach().exp(), is_far, truth)
    )


def _content_loss(log_chances: Tensor, is_far: Tensor, truth: FinderTruth) -> Tensor:
    """Judge what each cell is taken to show.

    Most cells are plainly ground. Those of a small specimen must outweigh them, and so must those that are
    wrong, above all far from any specimen: on print, a crumb or a crease.
    """
    surprise = -(log_chances * truth.contents.permute(0, 2, 3, 1)).sum(-1)
    wrongness = 1 - (-surprise.detach()).exp()
    emphasis = (0.3 + wrongness) * (1 + 10 * truth.object_weights + wrongness * is_far)
    return (surprise * emphasis * (1 - 0.7 * truth.contents[:, Content.BUSY])).mean()


def _shape_loss(cells: Tensor, truth: FinderTruth) -> Tensor:
    """Judge the offset, size and sureness in the cells of true objects."""
    inside = truth.object_weights > 0
    own, sizes_px, weights = cells[inside], truth.sizes_px[inside], truth.object_weights[inside]
    misses_px = own[:, OFFSET_CHANNELS] * OFFSET_UNIT_PX - truth.offsets_px.permute(0, 2, 3, 1)[inside]
    misses = (misses_px.square().sum(-1) + 0.05).sqrt() / (sizes_px + 2)
    size_errors = (own[:, SIZE_CHANNEL] - (sizes_px / SIZE_UNIT_PX).log()).abs()
    is_near = (-(misses.detach() / _NEAR_SHARE_OF_SIZE).square()).exp()
    doubt = functional.binary_cross_entropy_with_logits(own[:, SURENESS_CHANNEL], is_near, reduction="none")
    return (weights * (2.5 * misses + 0.6 * size_errors + 0.3 * doubt)).sum() / (weights.sum() + 20)


def _verdict_loss(cells: Tensor, chances: Tensor, is_far: Tensor, truth: FinderTruth) -> Tensor:
    """Judge, wherever an object is or seems to be, whether it is taken for a specimen.

    A cell weighs less the larger its object, so that a letter or a first instar matters as a large case does.
    """
    true_share = truth.contents[:, Content.SPECIMEN]
    seen = chances[..., Content.SPECIMEN] + chances[..., Content.DEBRIS]
    is_known = truth.contents.sum(1) > 0
    judged = (true_share > 0) | (is_far & is_known & (seen > _SEEN_CHANCE))
    own = cells[judged]
    sizes_px = (own[:, SIZE_CHANNEL].detach().exp() * SIZE_UNIT_PX).clamp(5, 30)
    weights = true_share.maximum(seen)[judged] / sizes_px**1.5
    errors = functional.binary_cross_entropy_with_logits(
        own[:, VERDICT_CHANNEL], (~is_far)[judged].float(), reduction="none"
    )
    return (weights * errors).sum() / (weights.sum() + 5)
