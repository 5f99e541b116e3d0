"""Fine-tune the shipped finder on a few labelled pictures."""

from collections.abc import Callable, Iterator, Sequence

import cv2
import numpy as np
import torch
from numpy.random import Generator
from safetensors.torch import load_file

from acquisition.scenes.labels import Content, LabelledPicture
from acquisition.scenes.scene import draw_scene
from classifiers.finder.maps import CELL_PX, maps_by_tile
from classifiers.finder.network import SHIPPED_FOLDER, WEIGHTS_FILE
from classifiers.training.finder_batches import make_batch
from classifiers.training.finder_export import export_finder
from classifiers.training.finder_loop import fit_finder
from classifiers.training.finder_loss import finder_loss
from classifiers.training.finder_network import DeployedFinder, FinderNetwork

_BATCH_SIZE, _WINDOW_PX = 24, 96
_LEARNING_RATE = 0.005
_ZOOM_SPREAD, _STRETCH_SPREAD = 0.22, 0.06  # as logarithms
_SHARES_OF_WINDOWS = (0.45, 0.35, 0.2)  # at a specimen, at a false find, and anywhere
_HUNTS_AT = (0.08, 0.3, 0.6)  # shares of the training, after which false finds are sought
_MOST_HUNTED_PIXELS = 50_000_000
_FALSE_CHANCE = 0.15
_DRAWN_SCENES = 100
_PLACES_PER_PICTURE = 500


def teach_network(
    lessons: Sequence[LabelledPicture],
    steps: int,
    rng: Generator,
    device: str | None,
    after_step: Callable[[int], None],
) -> tuple[FinderNetwork, bytes]:
    """Train on from the shipped weights, and return the network and its ONNX.

    Parameters
    ----------
    lessons
        Pictures of any size, in which the usual specimen has the working size.
    device
        ``"cpu"``, ``"cuda"``, or None for CUDA where there is one.
    after_step
        Is given the number of steps done.
    """
    network = FinderNetwork()
    network.load_state_dict(load_file(SHIPPED_FOLDER / WEIGHTS_FILE))
    windows = _WindowCutter(lessons, rng)
    batches = windows.batches()

    def stepped(step: int, _loss: float) -> None:
        if step in (round(share * steps) for share in _HUNTS_AT):
            windows.hunt_false_finds(network)
        after_step(step)

    fit_finder(
        network,
        batches,
        finder_loss,
        steps=steps,
        learning_rate=_LEARNING_RATE,
        device=device,
        after_step=stepped,
    )
    return network, export_finder(network, batches)


class _WindowCutter:
    """Cuts turned and zoomed windows, mostly where there is something to learn."""

    def __init__(self, lessons: Sequence[LabelledPicture], rng: Generator) -> None:
        self._lessons, self._rng = lessons, rng
        self._specimens, self._anywhere = [], []
        for lesson in lessons:
            numbers, firsts = np.unique(lesson.objects, return_index=True)
            firsts = firsts[lesson.contents[numbers] == Content.SPECIMEN]
            self._specimens.append(np.column_stack(np.unravel_index(firsts, lesson.objects.shape)))
            known = np.argwhere(lesson.contents[lesson.objects[::8, ::8]] != Content.UNKNOWN) * 8
            self._anywhere.append(rng.permutation(known)[:_PLACES_PER_PICTURE])
        self._false_finds: list[np.ndarray] = []

    def batches(self) -> Iterator[Sequence[torch.Tensor]]:
        """Yield batches without end. One picture of each is drawn, so that print and shadows stay known."""
        rng = self._rng
        scenes = [_without_specimens(draw_scene(rng)) for _ in range(_DRAWN_SCENES)]
        while True:
            kinds = (self._specimens, self._false_finds or self._anywhere, self._anywhere)
            windows = [
                self._window(kinds[kind]) for kind in rng.choice(3, _BATCH_SIZE - 1, p=_SHARES_OF_WINDOWS)
            ]
            yield make_batch(
                [*windows, scenes[rng.integers(len(scenes))]], _WINDOW_PX, rng, brightened_share=0
            )

    def hunt_false_finds(self, network: FinderNetwork) -> None:
        """Record where the network sees specimens on bare ground, so that training revisits those places.

        Random windows of a sparse picture would seldom hit them.
        """
        deployed, device = DeployedFinder(network).eval(), next(network.parameters()).device

        @torch.no_grad()
        def run(batch: np.ndarray) -> np.ndarray:
            pictures = torch.from_numpy(batch).to(device, memory_format=torch.channels_last)
            return np.asarray(deployed(pictures).cpu())

        self._false_finds = self._false_finds or [places[:1] for places in self._anywhere]
        hunted_px = 0
        for index in self._rng.permutation(len(self._lessons)):
            lesson = self._lessons[index]
            if (hunted_px := hunted_px + lesson.objects.size) > _MOST_HUNTED_PIXELS:
                break
            chances = maps_by_tile(lesson.picture.transpose(2, 0, 1) / np.float32(255), run).chance_of(
                Content.SPECIMEN
            )
            is_taken = lesson.contents[lesson.objects[::CELL_PX, ::CELL_PX]] != Content.GROUND
            is_false = (chances > _FALSE_CHANCE) > cv2.dilate(
                is_taken.view(np.uint8), np.ones((5, 5), np.uint8)
            )
            centres = cv2.connectedComponentsWithStats(is_false.view(np.uint8))[3][1:]
            self._false_finds[index] = np.concatenate([self._false_finds[index], centres[:, ::-1] * CELL_PX])
        network.train()

    def _window(self, places: Sequence[np.ndarray]) -> LabelledPicture:
        """Cut a window that holds one of these (row, column), which are listed for each lesson."""
        rng = self._rng
        weights = np.sqrt([len(each) for each in places])  # a crowded picture must not drown the others
        index = rng.choice(len(places), p=weights / weights.sum())
        lesson, (row, column) = self._lessons[index], places[index][rng.integers(len(places[index]))]
        turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), np.exp(rng.normal(0, _ZOOM_SPREAD)))[
            :, :2
        ]
        turn *= np.exp(rng.normal(0, _STRETCH_SPREAD, 2))
        transform = np.column_stack([turn, rng.uniform(0.1, 0.9, 2) * _WINDOW_PX - turn @ (column, row)])
        size_px, unknown = (_WINDOW_PX, _WINDOW_PX), int(np.argmax(lesson.contents == Content.UNKNOWN))
        picture = cv2.warpAffine(lesson.picture, transform, size_px, borderMode=cv2.BORDER_REPLICATE)
        objects = cv2.warpAffine(
            lesson.objects, transform, size_px, flags=cv2.INTER_NEAREST, borderValue=(unknown,)
        )
        return LabelledPicture(_on_another_day(picture, rng), objects, lesson.contents)  # type: ignore[arg-type]


def _on_another_day(picture: np.ndarray, rng: Generator) -> np.ndarray:
    """Change a picture's saturation, haze and focus."""
    saturation, haze = np.exp(rng.normal(0, 0.2)), max(rng.normal(0, 0.15), -0.05)
    mixing = (1 - haze) * (saturation * np.eye(3) + (1 - saturation) / 3)
    picture = cv2.transform(picture, np.column_stack([mixing, np.full(3, 200 * haze)]))
    return cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.4, 1.1)) if rng.random() < 0.2 else picture


def _without_specimens(scene: LabelledPicture) -> LabelledPicture:
    """Leave open whether a drawn scene's specimens count: the lab may be after something else."""
    is_open = np.isin(scene.contents, (Content.SPECIMEN, Content.BUSY))
    return LabelledPicture(
        scene.picture, scene.objects, np.where(is_open, Content.UNKNOWN, scene.contents).astype(np.uint8)
    )
