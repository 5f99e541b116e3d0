"""Models on disk: a folder with `model.json` and the ONNX file that it names."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path

from acquisition.errors import HsiLabError
from acquisition.files import replacing
from classifiers.card import CARD_FILE, ModelCard
from classifiers.length_rule import LENGTH_RULE, LengthRule
from classifiers.model import Model
from classifiers.runtime import Network, digest_of

STARTER = "starter"
STARTER_FOLDER = Path(__file__).with_name(STARTER)


def load_model(model: str | PathLike[str] | Model) -> Model:
    """Load ``"length"``, ``"starter"`` or a trained model's folder; a loaded model passes through."""
    if isinstance(model, Model):
        return model
    if model == LENGTH_RULE:
        return LengthRule()
    path = STARTER_FOLDER if model == STARTER else Path(model).absolute()
    folder = path.parent if path.is_file() and (path.name == CARD_FILE or path.suffix == ".onnx") else path
    if not (folder / CARD_FILE).is_file():
        raise HsiLabError(
            f"{model} is not a model: it has no {CARD_FILE}. "
            f"Give a folder written by 'hsi-lab train', or {LENGTH_RULE}, or {STARTER}."
        )
    return Network(ModelCard.read(folder / CARD_FILE), folder)


@contextmanager
def saving_model(folder: Path, card: ModelCard, network: bytes) -> Iterator[Network]:
    """Yield the model in a temporary folder, which replaces `folder`'s model if the block succeeds.

    The network's name holds its digest and the card moves last, so an interruption leaves a whole model.
    """
    card = replace(card, digest=digest_of(network))
    with replacing(folder / CARD_FILE) as staged:
        staged.with_name(card.network_file).write_bytes(network)
        staged.write_text(card.to_json(), encoding="utf-8")
        yield Network(card, staged.parent)
    for earlier in folder.glob(f"network-{'[0-9a-f]' * len(card.digest)}.onnx"):
        if earlier.name != card.network_file:
            earlier.unlink(missing_ok=True)
