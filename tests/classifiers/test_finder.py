"""The finder's folder, its network, and the scenes that it learns from."""

import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from acquisition.errors import HsiLabError
from acquisition.scenes.labels import Content, LabelledPicture
from acquisition.scenes.scene import draw_scene
from classifiers.finder import maps
from classifiers.finder.card import FinderCard, FinderErrors, TaughtSize
from classifiers.finder.network import SHIPPED_FOLDER, Finder, load_finder
from classifiers.training.finder_batches import make_batch


def test_the_shipped_finder_takes_under_5_mb():
    assert 0 < sum(file.stat().st_size for file in SHIPPED_FOLDER.iterdir()) < 5_000_000


def test_a_finder_is_the_same_after_saving_or_pickling():
    shipped = load_finder()
    size = TaughtSize(specimen_px=20, specimen_mm=None, picture_px=900)
    card = replace(
        shipped.card,
        name="ours",
        size=size,
        bands_nm=(710.0,),
        errors=FinderErrors(found=8, false=0, missed=2),
    )
    finder = Finder(card, shipped.network)
    finder.save(Path("ours"))
    for again in (load_finder("ours"), pickle.loads(pickle.dumps(finder))):
        assert (again.card, again.network, again.identity) == (card, shipped.network, finder.identity)
    assert (card.errors.precision, card.errors.recall) == (1, 0.8)


def test_another_threshold_is_another_identity():
    shipped = load_finder()
    assert Finder(replace(shipped.card, threshold=0.7), shipped.network).identity != shipped.identity


def test_a_folder_that_is_no_whole_finder_is_refused():
    load_finder().save(Path("ours"))
    card, [network] = Path("ours/finder.json"), Path("ours").glob("*.onnx")
    network.write_bytes(network.read_bytes()[:-1])
    with pytest.raises(HsiLabError, match="is damaged"):
        load_finder("ours")
    card.write_text(json.dumps(json.loads(card.read_text()) | {"format_version": 99}))
    with pytest.raises(HsiLabError, match="later hsi-lab"):
        load_finder("ours")
    card.write_text("[]")
    with pytest.raises(HsiLabError, match=r"finder\.json"):
        load_finder("ours")
    with pytest.raises(HsiLabError, match="is not a finder"):
        load_finder(".")


def test_tiles_give_the_maps_of_the_whole_picture(monkeypatch):
    scenes = [draw_scene(np.random.default_rng(seed)).picture for seed in (1, 2)]
    picture = np.hstack(scenes)[:171, :345].transpose(2, 0, 1) / np.float32(255)
    whole = load_finder().maps_of(picture).chance_of(Content.SPECIMEN)
    monkeypatch.setattr(maps, "_TILE_PX", 128)
    tiled = load_finder().maps_of(picture).chance_of(Content.SPECIMEN)
    assert tiled.shape == whole.shape == (86, 173)
    assert np.abs(tiled - whole).mean() < 0.1 * whole.mean()


def test_scenes_repeat_with_their_seed_and_show_every_content():
    first, again = ([draw_scene(rng) for _ in range(40)] for rng in map(np.random.default_rng, (0, 0)))
    assert all(np.array_equal(one.picture, other.picture) for one, other in zip(first, again, strict=True))
    shown = {content for scene in first for content in scene.contents[np.unique(scene.objects)]}
    assert shown == set(Content) - {Content.UNKNOWN}


def test_a_specimens_cells_point_to_its_centre_and_unknown_cells_teach_nothing():
    objects = np.zeros((128, 128), np.uint16)
    objects[20:30, 40:80], objects[100:] = 1, 2
    contents = np.array([Content.GROUND, Content.SPECIMEN, Content.UNKNOWN], np.uint8)
    picture = LabelledPicture(np.full((*objects.shape, 3), 200, np.uint8), objects, contents)
    batch = make_batch([picture] * 4, 128, np.random.default_rng(0), brightened_share=0)
    for shares, offsets_px, sizes_px, weights in zip(*(part.numpy() for part in batch[1:]), strict=True):
        rows, columns = weights.nonzero()
        places_px = 2 * np.array([columns, rows]) + 0.5
        assert np.allclose(places_px + offsets_px[:, rows, columns], places_px.mean(axis=1, keepdims=True))
        assert np.allclose(sizes_px[rows, columns], 20)
        assert shares.sum() == 50 * 64


def test_a_finder_of_format_1_keeps_its_working_size():
    load_finder().save(Path("ours"))
    card = json.loads(Path("ours/finder.json").read_text())
    del card["judge_digest"]
    size = {"specimen_px": 24.0, "specimen_mm": None, "picture_px": 900.0}
    Path("ours/finder.json").write_text(json.dumps(card | {"format_version": 1, "size": size}))
    finder = load_finder("ours")
    assert (finder.card.size.zoom_for(None), finder.judge) == (0.5, b"")


def test_a_finder_of_format_1_keeps_the_identity_that_stored_shots_have():
    size = {"specimen_px": 25.006612914180472, "specimen_mm": None, "picture_px": 517.9372548871148}
    card = FinderCard.from_dict(
        {"name": "f1", "digest": "6f8272ce1092d8e8", "threshold": 0.175, "size": size}
    )
    assert Finder(card, b"").identity == "f1 3996bdf0"
