"""The breadth benchmark's commands that read or change a workspace."""

import csv
import sqlite3
from contextlib import closing

import hsi_lab
from benchmarks.archive import fill
from benchmarks.breadth_timing import SEED, Job, compare, compare_all, scoring, table


def filled(scratch, count):
    """A workspace of so many shots of 10 larvae, each staged by two models."""
    trays = hsi_lab.simulate(scratch / "trays", trays=4, mixed=True, seed=SEED)
    results = [
        hsi_lab.score(trays, workspace=scratch / name, model=name).shots for name in ("length", "starter")
    ]
    fill(scratch / str(count), count, *results)
    hsi_lab.export(scratch / str(count))
    return scratch / str(count)


def workspace(scratch):
    [new_shot] = hsi_lab.simulate(scratch / "new", trays=1, seed=SEED + 1)

    def jobs(folder):
        def command(line, call=None, plain=None):
            """`call` is given the open workspace."""

            def opening():
                with hsi_lab.Workspace(folder) as opened:
                    call(opened)

            return Job((*line.split(), "-w", folder), call and opening, plain)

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


def two_points(folder, shot):
    """The ends of a shot's first larva, as x, y, x, y."""
    with hsi_lab.Workspace(folder) as opened:
        outline = opened.shots[shot].larvae[0].outline
    return [*outline[0], *outline[len(outline) // 2]]
