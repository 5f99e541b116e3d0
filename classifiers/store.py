"""Models on disk: a folder with `model.json` and the ONNX file that it names."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path

from acquisition.errors import HsiLabError, UsageError
from acquisition.files import flush_to_disk, replacing
from classifiers.card import CARD_FILE, ModelCard
from classifiers.finder.network import FINDER_FILE
from classifiers.length_rule import LENGTH_RULE, LengthRule
from classifiers.model import Model
from classifiers.runtime import Network, digest_of, network_file
from classifiers.species import SpeciesChoice, load_species

STARTER = "starter"
STARTER_FOLDER = Path(__file__).with_name(STARTER)


def load_model(model: str | PathLike[str] | Model, species: SpeciesChoice = None) -> Model:
    """Load a model for staging.

    Parameters
    ----------
    model
        ``"length"``, ``"starter"`` or a trained model's folder. A loaded model passes through.
    species
        Whose lengths ``"length"`` goes by; by default *Metisa plana*. A network carries its own species.
    """
    if isinstance(model, Model):
        return model
    if not isinstance(model, str | PathLike):
        raise UsageError(f"model is of type {type(model).__name__}. Give a model's folder or name.")
    if model == LENGTH_RULE:
        return LengthRule(species=load_species(species))
    path = STARTER_FOLDER if model == STARTER else Path(model).absolute()
    folder = path.parent if path.is_file() and (path.name == CARD_FILE or path.suffix == ".onnx") else path
    if (folder / FINDER_FILE).is_file():
        raise HsiLabError(
            f"{model} is a finder, which counts specimens but gives no classes. "
            "Give it with --finder, or in Python to hsi_lab.evaluate_finder."
        )
    if not (folder / CARD_FILE).is_file():
        raise HsiLabError(
            f"{model} is not a model: it has no {CARD_FILE}. "
            f"Give a folder written by 'hsi-lab train', or {LENGTH_RULE}, or {STARTER}."
        )
    return Network(ModelCard.read(folder / CARD_FILE), folder)


@contextmanager
def saving_model(folder: Path, card: ModelCard, networks: Sequence[bytes]) -> Iterator[Network]:
    """Yield the model in a temporary folder, which replaces `folder`'s model if the block succeeds.

    `networks` is the ONNX file and any int8 copy. Their names hold their digests and the card moves last,
    so an interruption leaves a whole model.
    """
    digest, *int8_digest = digests = list(map(digest_of, networks))
    card = replace(card, digest=digest, int8_digest="".join(int8_digest))
    names = list(map(network_file, digests))
    with replacing(folder / CARD_FILE) as staged:
        for name, network in zip(names, networks, strict=True):
            staged.with_name(name).write_bytes(network)
        staged.write_text(card.to_json(), encoding="utf-8")
        flush_to_disk([staged, *map(staged.with_name, names)])
        yield Network(card, staged.parent)
    for earlier in folder.glob(network_file("[0-9a-f]" * len(digest))):
        if earlier.name not in names:
            with suppress(OSError):  # Windows keeps a file that is open; the next save removes it
                earlier.unlink()
