"""Running an exported network with ONNX Runtime, so that scoring needs no torch."""

import hashlib
import math
import os
import threading
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import xxhash

from acquisition.cube import Floats
from acquisition.errors import HsiLabError, reading
from classifiers.card import ModelCard
from classifiers.model import Model, ModelOutput

INPUT = "crops"
PROBABILITIES, FEATURES, DISTANCES = OUTPUTS = ("probabilities", "features", "distances")
INNER_MAPS = ("first_maps", "middle_maps")
_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
_PIXELS_PER_BATCH = 12 * 32 * 96  # larger batches are no faster, and take more memory
_BATCHES_ON_CUDA = 16
_AVX2, _NEON_DOT_PRODUCT = 11, 101  # OpenCV's numbers, which its Python module does not name


def digest_of(network: bytes) -> str:
    """Digest an ONNX file's content."""
    return xxhash.xxh3_64_hexdigest(network)


def network_file(digest: str) -> str:
    """Name the ONNX file with this digest."""
    return f"network-{digest}.onnx"


def load_runtime() -> Any:
    """Import `onnxruntime`, with its usage reporting off."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read as it is imported
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    onnxruntime.set_default_logger_severity(3)  # errors alone
    return onnxruntime


@cache
def has_cuda() -> bool:
    """Tell whether a session really runs on an NVIDIA card. The GPU build lists CUDA even without one."""
    onnxruntime = load_runtime()
    if _CUDA not in onnxruntime.get_available_providers():
        return False
    from onnxruntime.datasets import get_example

    try:
        session = onnxruntime.InferenceSession(
            get_example("sigmoid.onnx"), providers=(_CUDA, _CPU), enable_fallback=0
        )
    except Exception:  # noqa: BLE001 (its errors share no base class)
        return False
    return _CUDA in session.get_providers()


def has_fast_int8() -> bool:
    """Tell whether the processor multiplies bytes in vectors. Without that, int8 is the slower."""
    return cv2.checkHardwareSupport(_AVX2) or cv2.checkHardwareSupport(_NEON_DOT_PRODUCT)


def open_session(network: bytes | Path, providers: Sequence[str] = (_CPU,), *, lean: bool = False) -> Any:
    """Open a network for running on one core, since shots side by side use the cores better.

    A `lean` network was optimised when it was exported.
    """
    onnxruntime = load_runtime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    # Fresh memory for each layer of a large picture would cost as much as the arithmetic.
    options.enable_cpu_mem_arena, options.enable_mem_pattern = True, False
    if lean:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(network, options, providers=providers)


def in_batches(crops: Floats, pixels: int) -> list[Floats]:
    """Split `(crops, bands, height, width)` crops into even batches of about so many pixels."""
    return np.array_split(crops, min(math.ceil(crops[:, 0].size / pixels), len(crops)))


def run_in_batches(session: Any, crops: Floats, outputs: Sequence[str]) -> list[Floats]:
    """Run a session on `(crops, bands, height, width)` crops, and return each named output."""
    pixels = _PIXELS_PER_BATCH * (_BATCHES_ON_CUDA if _CUDA in session.get_providers() else 1)
    results = [session.run(outputs, {INPUT: batch}) for batch in in_batches(crops, pixels)]
    return [np.concatenate(parts) for parts in zip(*results, strict=True)]


class Network(Model):
    """A trained network: on CUDA where the runtime has it, else as int8 where that is faster."""

    def __init__(self, card: ModelCard, folder: Path, contents: Sequence[bytes] = ()) -> None:
        super().__init__(card)
        self.folder = folder
        self._contents = dict(zip(card.network_digests, contents, strict=False))
        self._sessions: dict[bool, Any] = {}
        self._starting = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the network itself, since a cluster's worker may not see its folder."""
        return Network, (self.card, self.folder, self.read_networks())

    def read_networks(self) -> list[bytes]:
        """Read the ONNX files, and check them against the card."""
        self.check()
        return [
            self._contents.get(digest) or self._path(digest).read_bytes()
            for digest in self.card.network_digests
        ]

    def check(self) -> None:
        """Raise `HsiLabError` if a file is missing or damaged."""
        for digest in self.card.network_digests:
            self._checked(digest)

    def start(self, *, exact: bool = False) -> Any:
        """Load the session now, rather than with the first crops. An `exact` one is never int8."""
        with self._starting:
            if exact not in self._sessions:
                self._sessions[exact] = self._new_session(exact)
            return self._sessions[exact]

    def answers(self, crops: Floats, lengths_mm: Sequence[float]) -> ModelOutput:
        if self.card.rejection:
            return ModelOutput(*run_in_batches(self.start(), crops, (PROBABILITIES, DISTANCES)))
        [probabilities] = run_in_batches(self.start(), crops, (PROBABILITIES,))
        return ModelOutput(probabilities, np.zeros(len(crops), np.float32))

    def _path(self, digest: str) -> Path:
        return self.folder / network_file(digest)

    def _checked(self, digest: str) -> bytes | Path:
        """Check a network, and return its path if it has one: a session would keep bytes for life."""
        if digest in self._contents:
            return self._contents[digest]
        path = self._path(digest)
        with reading(path), path.open("rb") as file:
            if hashlib.file_digest(file, xxhash.xxh3_64).hexdigest() != digest:
                raise HsiLabError(f"{path} is damaged. Copy the model again, or retrain it.")
        return path

    def _new_session(self, exact: bool) -> Any:
        card, window = self.card, self.card.window
        assert window is not None
        on_cuda = has_cuda()
        as_int8 = bool(card.int8_digest) and has_fast_int8() and not (exact or on_cuda)
        digest = card.int8_digest if as_int8 else card.digest
        providers = (_CUDA, _CPU) if on_cuda else (_CPU,)
        session = open_session(self._checked(digest), providers, lean=as_int8)
        described = [len(card.bands_nm), window.height_px, window.width_px, len(card.classes)]
        if session.get_inputs()[0].shape[1:] + session.get_outputs()[0].shape[1:] != described:
            raise HsiLabError(
                f"{self._path(digest)} does not match the model's description. Copy the model again."
            )
        return session
