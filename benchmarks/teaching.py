"""Teach the finder on the `train` folder of public sets, and score it on their `test` folders.

    python -m benchmarks.teaching [SET ...] [--specimens N ...] [--rival]

`--specimens` teaches on only that many, for a learning curve. `--rival` also trains Oto-BaC's kind of
detector, torchvision's Faster R-CNN on a pretrained backbone, for the processor time that teaching took.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import numpy as np

import hsi_lab
from benchmarks.real_data import real_data

_SETS = ("soldier-fly", "sticky-traps", "whitefly")


def with_fewer_labels(folder, specimens, scratch):
    """Keep about this many labels, from the top of each picture, and mark the rest of it as not labelled."""
    coco = json.loads((folder / "labels.json").read_bytes())
    share, kept = specimens / len(coco["annotations"]), []
    for image in coco["images"]:
        own = [each for each in coco["annotations"] if each["image_id"] == image["id"]]
        middles_px = [each["bbox"][1] + each["bbox"][3] / 2 for each in own]
        cut_px = float(np.quantile(middles_px, min(share, 1)))
        rest = {"image_id": image["id"], "iscrowd": 1, "bbox": [0, cut_px, image["width"], image["height"]]}
        kept += [*own, rest]
        (scratch / image["file_name"]).symlink_to(folder / image["file_name"])
    (scratch / "labels.json").write_text(json.dumps(coco | {"annotations": kept}))
    return scratch


def report(name, score, processor_s):
    print(
        f"{name:<40} F1 {score.errors.f1:.3f}  count error {score.count_error:6.1%}  {processor_s:.0f} CPU-s",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="*", default=_SETS)
    parser.add_argument("--specimens", nargs="+", type=int, default=[None])
    parser.add_argument("--rival", action="store_true")
    arguments = parser.parse_args()
    for name in arguments.sets:
        train, test = real_data(f"{name}/train"), real_data(f"{name}/test")
        for specimens in arguments.specimens:
            with tempfile.TemporaryDirectory() as scratch:
                data = with_fewer_labels(train, specimens, Path(scratch)) if specimens else train
                start_s = time.process_time()
                finder = hsi_lab.teach(data, out=Path(scratch, "taught")).finder
            processor_s = time.process_time() - start_s
            report(
                f"{name}, {specimens or 'all'} labels",
                hsi_lab.evaluate_finder(finder, test).score,
                processor_s,
            )
        if arguments.rival:
            from benchmarks.teaching_rival import faster_rcnn_score

            report(f"{name}, Faster R-CNN", faster_rcnn_score(train, test, processor_s), processor_s)


if __name__ == "__main__":
    main()
