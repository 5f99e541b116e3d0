"""Faster R-CNN, the detector in MPOB's Oto-BaC, trained on the same pictures as a taught finder."""

import time
from dataclasses import replace

import cv2
import numpy as np
import timm
import torch
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.ops import MultiScaleRoIAlign

from hsi_lab.finding.specimen import measure
from hsi_lab.learning.teaching.holdout import hold_out
from hsi_lab.learning.teaching.scores import FinderScore, best_threshold, score_picture
from hsi_lab.learning.teaching.sources import read_marked
from hsi_lab.pipeline.options import Settings

_BOX_PX = 24  # the usual box after resizing: three cells of the feature map
_TILE_PX, _STRIDE_PX = 256, 208
_BATCH = 2


class Backbone(torch.nn.Module):
    """A pretrained ResNet-18, with its features at strides 8 and 16 merged."""

    out_channels = 128

    def __init__(self):
        super().__init__()
        self.body = timm.create_model(
            "resnet18.a1_in1k", pretrained=True, features_only=True, out_indices=(2, 3)
        )
        self.narrow = torch.nn.Conv2d(256, self.out_channels, 1)

    def forward(self, pictures):
        fine, coarse = self.body(pictures)
        return fine + torch.nn.functional.interpolate(self.narrow(coarse), fine.shape[2:])


def faster_rcnn_score(train, test, processor_s):
    """Train for this much processor time, choose the threshold as `teach` does, and score the test set."""
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    marked, unseen = (
        read_marked(each, Settings.of(), unlabelled_are_empty=False).pictures for each in (train, test)
    )
    sides_px = [np.ptp(mark.points_px, axis=0).prod() ** 0.5 for each in marked for mark in each.marks]
    zoom = _BOX_PX / np.median(sides_px)
    to_learn, held_out = hold_out(marked, rng)
    detector = FasterRCNN(
        Backbone(),
        num_classes=2,
        min_size=_TILE_PX,
        max_size=_TILE_PX,
        rpn_anchor_generator=AnchorGenerator([(16, 26, 48)], [(0.5, 1, 2)]),
        box_roi_pool=MultiScaleRoIAlign(["0"], 5, 2),
        rpn_post_nms_top_n_train=300,
        rpn_post_nms_top_n_test=200,
        box_batch_size_per_image=96,
    )
    _fit(detector, to_learn, zoom, processor_s, rng)
    threshold = best_threshold(held_out, [_detect(detector, each, zoom) for each in held_out], 0)
    return FinderScore(
        "", [score_picture(each, _detect(detector, each, zoom), threshold, 0) for each in unseen]
    )


def _resized(picture, zoom):
    rgb = cv2.resize(cv2.imread(str(picture.path))[..., ::-1], None, None, zoom, zoom, cv2.INTER_AREA)
    return torch.from_numpy(np.pad(rgb, ((0, _TILE_PX), (0, _TILE_PX), (0, 0)))).permute(2, 0, 1)


def _fit(detector, pictures, zoom, processor_s, rng):
    lessons = [
        (_resized(each, zoom), torch.tensor([mark.box_px for mark in each.marks]).float() * zoom)
        for each in pictures
    ]
    optimiser, start_s = torch.optim.AdamW(detector.parameters()), time.process_time()
    while (done := (time.process_time() - start_s) / processor_s) < 1:
        optimiser.param_groups[0]["lr"] = 1e-3 * min(0.05 + 20 * done, 1 - done)
        tiles, targets = [], []
        for index in rng.integers(len(pictures), size=_BATCH):
            (pixels, boxes), marks = lessons[index], pictures[index].covered_marks
            place_px = marks[rng.integers(len(marks))].centre_px * zoom - rng.uniform(0, _TILE_PX, 2)
            left, top = place_px.clip(0).astype(int).tolist()
            own = (boxes - torch.tensor([left, top, left, top])).clamp(0, _TILE_PX)
            own = own[(own[:, 2:] - own[:, :2]).amin(1) > 3]
            tile = pixels[:, top : top + _TILE_PX, left : left + _TILE_PX] / 255
            if rng.random() < 0.5:
                tile, own = tile.transpose(1, 2), own[:, [1, 0, 3, 2]]
            tiles.append(tile)
            targets.append({"boxes": own, "labels": torch.ones(len(own), dtype=torch.int64)})
        optimiser.zero_grad()
        sum(detector(tiles, targets).values()).backward()
        optimiser.step()
    detector.eval()


@torch.no_grad()
def _detect(detector, picture, zoom):
    """Detect tile by tile. Each tile answers for its middle."""
    pixels, margin_px, seen = _resized(picture, zoom), (_TILE_PX - _STRIDE_PX) / 2, []
    for top in range(0, pixels.shape[1] - _TILE_PX, _STRIDE_PX):
        for left in range(0, pixels.shape[2] - _TILE_PX, _STRIDE_PX):
            [found] = detector([pixels[:, top : top + _TILE_PX, left : left + _TILE_PX] / 255])
            for box, chance in zip(
                found["boxes"].numpy().reshape(-1, 2, 2), found["scores"].tolist(), strict=True
            ):
                centre_px, corner_px = box.mean(axis=0), np.array([left, top])
                is_own = ((centre_px >= margin_px) | (corner_px == 0)) & (centre_px < _TILE_PX - margin_px)
                (x0, y0), (x1, y1) = (box + corner_px) / zoom
                shape = measure(np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)], np.int32))
                if is_own.all() and shape and picture.covers((centre_px + corner_px)[None] / zoom)[0]:
                    seen.append(replace(shape, chance=chance))
    return seen
