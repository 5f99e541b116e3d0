"""The breadth benchmark's commands that read or change a workspace."""

import csv
import shutil
import sqlite3
from contextlib import closing
from functools import partial

import hsi_lab
from benchmarks.archive import fill, fill_with_rounds
from benchmarks.breadth_timing import SEED, Job, compare, compare_all, scoring, table
from hsi_lab.learning.species_fit import fit_species
from hsi_lab.pipeline.results import Sample


def filled(scratch, count):
    """A workspace of so many shots of 10 larvae, each staged by two models."""
    trays = hsi_lab.simulate(scratch / "trays", trays=4, mixed=True, seed=SEED)
    results = [
        hsi_lab.score(trays, workspace=scratch / name, model=name).shots for name in ("length", "starter")
    ]
    fill(scratch / str(count), count, *results)
    hsi_lab.export(scratch / str(count))
    return scratch / str(count)


def in_workspace(folder, line, call=None, plain=None):
    """A job on a workspace. `call` is given the open workspace."""

    def opening():
        with hsi_lab.Workspace(folder) as opened:
            call(opened)

    return Job((*line.split(), "-w", folder), call and opening, plain)


def workspace(scratch):
    [new_shot] = hsi_lab.simulate(scratch / "new", trays=1, seed=SEED + 1)

    def jobs(folder):
        command = partial(in_workspace, folder)

        def dump():
            """The stored columns alone, from SQLite to `csv`."""
            query = (
                "SELECT number, x_px, y_px, length_px, width_px, area_px, length_mm, kind, count, "
                "larvae.flags, predicted, confidence FROM larvae JOIN results ON results.id = result_id "
                "WHERE model_id = 2"
            )
            with (
                closing(sqlite3.connect(folder / "workspace.sqlite")) as database,
                (scratch / "plain").open("w") as file,
            ):
                csv.writer(file).writerows(database.execute(query))

        exports = {
            f"`export --format {name}`": command(
                f"export --format {name}", lambda _, name=name: hsi_lab.export(folder, format=name), dump
            )
            for name in ("csv", "xlsx", "jsonl", "coco", "register")
        }
        changes = {
            "`correct confirm`": command("correct confirm shot2"),
            "`correct mark`": command("correct mark shot3 dead 1"),
            "`correct add`": command("correct add shot4 500,500"),
            "`correct delete`": command("correct delete shot5 1"),
            "`correct split`": command(
                "correct split shot6 1 {},{} {},{}".format(*two_points(folder, "shot6"))
            ),
            "`correct merge`": command("correct merge shot7 1 2"),
            "`correct undo`": command("correct undo"),
            "`shots retake`": command("shots retake shot8 shot9"),
            "`shots burst`": command("shots burst shot10 shot11"),
            "`shots separate`": command("shots separate shot10"),
            "`shots remove`": command("shots remove shot12"),
        }
        return {
            "`score`, one more shot": scoring(new_shot, folder),
            **exports,
            "`correct relabel`": command(
                "correct relabel shot1 S3", lambda it: it.corrections.relabel("shot1", "S4")
            ),
            "`shots set`": command(
                "shots set shot1 --block 7", lambda it: it.shots.describe(["shot1"], block="8")
            ),
            **changes,
            "`correct log`": command("correct log", lambda it: it.corrections.log()),
            "`shots list`": command("shots list", lambda it: list(it.shots), dump),
            "`shots show`": command("shots show shot1", lambda it: it.shots["shot1"]),
            "`shots treated`": command("shots treated 7 --date 2027-01-01"),
            "`models list`": command("models list", lambda it: it.models.all()),
            "`models compare`": command(
                "models compare length starter",
                lambda _: hsi_lab.compare_models("length", "starter", workspace=folder),
                dump,
            ),
            "`models import`": command("models import starter"),
            "`models use`": command("models use starter", lambda it: it.models.use("starter")),
            "`calibrate list`": command("calibrate list", lambda it: it.calibrations.all()),
            "`doctor`": command("doctor", lambda _: hsi_lab.doctor(folder)),
        }

    table("A workspace of 1,000 and 10,000 shots", "SQLite to CSV")
    compare_all(*(jobs(filled(scratch, count)) for count in (1000, 10_000)))
    compare("`--help`", Job(["--help"]))


def records(scratch):
    trays = hsi_lab.simulate(scratch / "trays", trays=4, mixed=True, seed=SEED)
    results = hsi_lab.score(trays, workspace=None).shots

    def jobs(count):
        folder, backup, out = scratch / str(count), scratch / f"{count}.sqlite", scratch / "pest.toml"
        command, many = partial(in_workspace, folder), [f"shot{number}" for number in range(count // 10)]
        fill_with_rounds(folder, count, results)
        with hsi_lab.Workspace(folder) as opened, opened.database.transaction():
            opened.shots.retake("shot8", "shot9")
            for palm in range(count // 10):
                opened.fronds.record_empty(Sample(block="A", palm=str(palm), date="2027-01-01"))
        hsi_lab.export(folder)
        shutil.copy(folder / "workspace.sqlite", backup)

        def read_lengths():
            with closing(sqlite3.connect(backup)) as database:
                database.execute("SELECT length_mm, kind, flags FROM larvae").fetchall()

        return {
            "`correct accept`": command(
                "correct accept shot1 1", lambda it: it.corrections.accept("shot1", [2])
            ),
            "`correct check`": command("correct check shot2", lambda it: it.corrections.check("shot3")),
            "`shots set --meta`, on a tenth of them": command(
                f"shots set {' '.join(many)} --meta diet=leaf",
                lambda it: it.shots.annotate(many, {"diet": "frond"}),
            ),
            "`shots retake --undo`": command("shots retake shot8 shot9 --undo"),
            "`shots empty`": command("shots empty", lambda it: it.fronds.empty()),
            "`shots empty --withdraw`": command(
                "shots empty --withdraw 1", lambda it: it.fronds.withdraw_empty(2)
            ),
            "`calibrate rig`": command(
                f"calibrate rig bench {scratch}", lambda it: it.calibrations.name_rig("bench", scratch, ())
            ),
            "`species fit`": Job(
                ("species", "fit", folder, "--out", out), partial(fit_species, folder, out=out), read_lengths
            ),
            "`restore --list`": command("restore --list"),
            "`restore`": Job(
                ("restore", backup, "-w", folder),
                partial(hsi_lab.restore, folder, backup),
                partial(shutil.copy, backup, scratch / "plain"),
            ),
        }

    table("1,000 and 10,000 shots with sample details")
    compare_all(jobs(1000), jobs(10_000))


def two_points(folder, shot):
    """The ends of a shot's first larva, as x, y, x, y."""
    with hsi_lab.Workspace(folder) as opened:
        outline = opened.shots[shot].larvae[0].outline
    return [*outline[0], *outline[len(outline) // 2]]
