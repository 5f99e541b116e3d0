"""Running an exported network with ONNX Runtime, so that scoring needs no torch."""

import os
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from acquisition.cube import Floats
from acquisition.errors import HsiLabError, reading
from classifiers.card import ModelCard
from classifiers.model import Model

INPUT = "crops"
OUTPUTS = ("probabilities", "features")
_PIXELS_PER_BATCH = 16 * 32 * 96  # larger batches are no faster, and take more memory


def digest_of(network: bytes) -> str:
    return xxhash.xxh3_64_hexdigest(network)


def load_runtime() -> Any:
    """The `onnxruntime` module, with its usage reporting off."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read as it is imported
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


class Network(Model):
    """A trained network. Each call uses one core, since shots side by side use the cores better."""

    def __init__(self, card: ModelCard, folder: Path, content: bytes | None = None) -> None:
        super().__init__(card)
        self.folder = folder
        self._content = content
        self._session: Any = None
        self._starting = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy carries the network itself, since a cluster's worker may not see its folder."""
        return Network, (self.card, self.folder, self.read_network())

    def read_network(self) -> bytes:
        """The ONNX file, checked against the card."""
        path = self.folder / self.card.network_file
        with reading(path):
            network = self._content or path.read_bytes()
        if digest_of(network) != self.card.digest:
            raise HsiLabError(f"{path} is damaged. Copy the model again, or retrain it.")
        return network

    def start(self) -> None:
        """Load the network now, rather than with the first crops."""
        with self._starting:
            if self._session is None:
                self._session = self._new_session()

    def probabilities(self, crops: Floats, lengths_mm: Sequence[float]) -> Floats:
        self.start()
        at_once = max(1, _PIXELS_PER_BATCH // (crops.shape[2] * crops.shape[3]))
        batches = (crops[start : start + at_once] for start in range(0, len(crops), at_once))
        return np.concatenate([self._session.run(OUTPUTS[:1], {INPUT: batch})[0] for batch in batches])

    def _new_session(self) -> Any:
        onnxruntime = load_runtime()
        self.read_network()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        # Its pools would keep the largest batch's buffers for each thread, and gain no speed.
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        options.log_severity_level = 3
        # By path: given bytes, the session would keep them for its whole life.
        path = self.folder / self.card.network_file
        session = onnxruntime.InferenceSession(
            self._content or path, options, providers=["CPUExecutionProvider"]
        )
        card, window = self.card, self.card.window
        assert window is not None
        described = [len(card.bands_nm), window.height_px, window.width_px, len(card.classes)]
        if session.get_inputs()[0].shape[1:] + session.get_outputs()[0].shape[1:] != described:
            raise HsiLabError(f"{path} does not match the model's description. Copy the model again.")
        return session
