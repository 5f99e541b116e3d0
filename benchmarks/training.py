"""The default training against `--preset paper`, which is also the 224×224 float reference.

    python -m benchmarks.training [PAPER_EPOCHS]

Both learn from the same 20 simulated trays, and are scored as they go on 60 unseen ones. Times are
processor time on one thread, without that scoring. The paper's recipe is cut off after 3 of its epochs
(27,000 crops, about 20 minutes), and is scored nine times in each.
"""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import torch

import hsi_lab
from benchmarks.harness import heading, machine, row
from classifiers.presets import PRESETS
from classifiers.training.loop import fit, predict
from classifiers.training.network import pretrained_network
from hsi_lab.learning.dataset import read_training_set
from hsi_lab.learning.sources import LabelledSource
from hsi_lab.pipeline.options import Settings

LOOKS_PER_PAPER_EPOCH = 9


def curve(recipe, epochs, known, unseen):
    """Seconds and held-out accuracy after each epoch, and the final accuracy in float32."""
    (data, window), (test, _) = (
        read_training_set(LabelledSource(each, Settings()), recipe) for each in (known, unseen)
    )
    data, test = data.larvae, test.larvae
    per_epoch, stamps_s, last_s = recipe.steps_per_epoch(len(data)), [], time.process_time()

    def on_step(step, _steps):
        nonlocal last_s
        # An epoch's first step would include the scoring before it, so the others stand in for it.
        if (step - 1) % per_epoch == 0:
            last_s = time.process_time()
        elif step % per_epoch == 0:
            stamps_s.append(sum(stamps_s[-1:]) + (time.process_time() - last_s) * per_epoch / (per_epoch - 1))

    start = pretrained_network(recipe, len(recipe.bands_nm), len(data.classes))
    fitted = fit(
        start,
        data,
        test,
        recipe=recipe,
        window=window,
        epochs=epochs,
        device=torch.device("cpu"),
        on_step=on_step,
    )
    final = (predict(fitted.network, test.within(window).crops).argmax(1) == test.labels).mean()
    return list(zip(stamps_s, (epoch.validation_accuracy for epoch in fitted.history), strict=True)), final


def first_at(points, accuracy):
    return next((seconds for seconds, reached in points if reached >= accuracy - 1e-9), None)


def main(paper_epochs="3"):
    machine()
    torch.set_num_threads(1)
    fast, paper = PRESETS["fast"], PRESETS["paper"]
    paper = replace(paper, copies_per_epoch=paper.copies_per_epoch // LOOKS_PER_PAPER_EPOCH, patience=None)
    with tempfile.TemporaryDirectory() as scratch:
        known, unseen = Path(scratch, "known"), Path(scratch, "unseen")
        hsi_lab.simulate(known, seed=301)
        hsi_lab.simulate(unseen, trays=60, seed=302)
        ours, _ = curve(fast, fast.epochs_for(200), known, unseen)
        hsi_lab.train(known, out=Path(scratch, "model"), device="cpu")
        shipped = hsi_lab.evaluate(Path(scratch, "model"), unseen)
        theirs, reference = curve(paper, LOOKS_PER_PAPER_EPOCH * int(paper_epochs), known, unseen)
    best = max(accuracy for _, accuracy in theirs)
    heading("Held-out accuracy", "`--preset paper`", "Default", "Ratio")
    for name, accuracy in {
        "95%": 0.95,
        "Its best less 1 point": best - 0.01,
        f"Its best, {best:.1%}": best,
    }.items():
        times_s = first_at(theirs, accuracy), first_at(ours, accuracy)
        ratio = f"{times_s[0] / times_s[1]:.0f}×" if all(times_s) else ""
        row(name, *(f"{each:.0f} s" if each else "never" for each in times_s), ratio)
    row("The whole run", f"{theirs[-1][0]:.0f} s, cut off", f"{ours[-1][0]:.0f} s", "")
    heading("Model", "Accuracy")
    row("224×224 float32, at the cut-off", f"{reference:.1%}")
    row("The same, at its best", f"{best:.1%}")
    precision = "int8" if shipped.model.int8_digest else "float32"
    row(f"The default as it scores: {precision}, `unknown` counted as wrong", f"{shipped.accuracy:.1%}")
    print("\nTargets: 10× to the paper preset's best, and within 1 point of the float model.")


if __name__ == "__main__":
    main(*sys.argv[1:])
