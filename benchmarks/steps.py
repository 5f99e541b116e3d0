"""Where a shot's time goes, on one thread, beside the least that each step could take."""

import csv
import sqlite3
import statistics
import time
from collections import defaultdict
from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np
import onnx
import xxhash

import hsi_lab
from acquisition.scan import ShotFiles
from benchmarks.harness import best_seconds, heading, row
from classifiers.runtime import open_session
from hsi_lab.exports.tables import update_tables
from hsi_lab.pipeline.classify import crop
from hsi_lab.pipeline.detect import examine
from hsi_lab.pipeline.frame import read_frame
from hsi_lab.pipeline.options import Settings
from hsi_lab.pipeline.reading import Reader

BANDS = [14, 22]
PRODUCTS_PER_PX = 51_000  # DenseNet121's multiply-adds on two bands, pooling before each transition
RECORDED = 500


def int8_products_per_s():
    """This core's best: one large int8 matrix product."""
    side, make = 1024, onnx.helper
    weights = onnx.numpy_helper.from_array(np.ones((side, side), np.int8), "b")
    graph = make.make_graph(
        [make.make_node("MatMulInteger", ["a", "b"], ["c"])],
        "peak",
        [make.make_tensor_value_info("a", onnx.TensorProto.UINT8, [side, side])],
        [make.make_tensor_value_info("c", onnx.TensorProto.INT32, [side, side])],
        [weights],
    )
    model = make.make_model(graph, opset_imports=[make.make_opsetid("", 17)], ir_version=8)
    session, values = open_session(model.SerializeToString()), {"a": np.ones((side, side), np.uint8)}
    return side**3 / best_seconds(lambda: session.run(None, values))


def time_shot(path, model, note):
    reader, card = Reader(Settings()), model.card
    processor = note("open", lambda: reader.open(path))
    note("open floor", path.read_bytes)
    frame = note("read", lambda: read_frame(processor, card.bands_nm))

    def bare_read():
        cube = np.memmap(path.with_suffix(".img"), "<u2", "r", shape=(125, 1000, 1000))
        return [(xxhash.xxh3_128(cube[band]), cube[band].astype(np.float32))[1] for band in BANDS]

    planes = note("read floor", bare_read)
    shot = note("find", lambda: examine(reader, processor, frame))

    def threshold():
        grey = cv2.convertScaleAbs(planes[1], alpha=255 / 10_000)
        return cv2.connectedComponentsWithStats(
            cv2.threshold(grey, 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)[1]
        )

    note("find floor", threshold)
    crops = note("crop", lambda: crop(shot.frame, shot.stageable, card.window, shot.scale))
    turns = [cv2.getRotationMatrix2D((one.x_px, one.y_px), 30, 1) for one in shot.stageable]
    size_px = crops.shape[:1:-1]
    note("crop floor", lambda: [cv2.warpAffine(plane, turn, size_px) for turn in turns for plane in planes])
    note("network", lambda: model.predict(crops, [8] * len(crops)))


def recording_ms(path, scratch):
    [shot] = hsi_lab.score(path, workspace=scratch / "one").shots
    started = time.perf_counter()
    with hsi_lab.Workspace(scratch / "steps", create=True) as workspace:
        with workspace.database.transaction():
            for number in range(RECORDED):
                shot_id = workspace.files.record_result(replace(shot, fingerprint=f"{number:032}"), "")
                workspace.files.record_file(ShotFiles(str(scratch / f"{number}.hdr"), ()), "", shot_id)
        update_tables(workspace)
    middle = time.perf_counter()
    rows = [
        (str(path), one.x_px, one.y_px, one.length_mm, one.stage, *one.probabilities.values())
        for one in shot.larvae
    ]
    with (
        closing(sqlite3.connect(scratch / "bare.sqlite")) as bare,
        bare,
        (scratch / "bare.csv").open("w") as table,
    ):
        bare.execute("CREATE TABLE larvae (a, b, c, d, e, f, g, h, i)")
        bare.executemany("INSERT INTO larvae VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows * RECORDED)
        csv.writer(table).writerows(rows * RECORDED)
    return [1000 * seconds / RECORDED for seconds in (middle - started, time.perf_counter() - middle)]


def print_steps(shots, scratch):
    model, times_ms, threads = hsi_lab.load_model("starter"), defaultdict(list), cv2.getNumThreads()

    def note(name, work):
        started = time.perf_counter()
        result = work()
        times_ms[name].append(1000 * (time.perf_counter() - started))
        return result

    cv2.setNumThreads(1)
    for path in shots:
        time_shot(path, model, note)
    cv2.setNumThreads(threads)
    ms = {name: statistics.median(each) for name, each in times_ms.items()}
    window = model.card.window
    peak_ms = 1000 * 10 * PRODUCTS_PER_PX * window.width_px * window.height_px / int8_products_per_s()
    steps = [
        ("Open and check the header", ms["open"], ms["open floor"], "Reading its bytes"),
        ("Read, hash and check two bands", ms["read"], ms["read floor"], "A bare memory map, hash and cast"),
        (
            "Seek a target; find, part and judge larvae",
            ms["find"],
            ms["find floor"],
            "Otsu and components",
        ),
        ("Crop", ms["crop"], ms["crop floor"], "Twenty bare warps"),
        ("Network", ms["network"], peak_ms, "Its products at the core's int8 peak"),
        ("Database and tables", *recording_ms(shots[0], scratch), "Bare rows into SQLite and CSV"),
    ]
    heading("Step", "On one thread", "Floor", "The floor is")
    for name, taken_ms, floor_ms, floor in [
        *steps,
        ("All", *np.sum([step[1:3] for step in steps], axis=0), ""),
    ]:
        row(name, f"{taken_ms:.2f} ms", f"{floor_ms:.2f} ms", floor)
