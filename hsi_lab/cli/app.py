"""The `hsi-lab` command. Commands parse, call the API and print; each imports what it needs as it runs."""

import gc
import sys
from typing import Annotated, NoReturn

import typer

from acquisition.errors import TOO_LITTLE_MEMORY, HsiLabError, UsageError, is_out_of_memory
from hsi_lab.base.version import __version__
from hsi_lab.cli import (
    bands,
    calibrate,
    census,
    correct,
    cubes,
    doctor,
    experiment,
    explain,
    models,
    plan,
    restore,
    scoring,
    shots,
    species,
    station,
    teaching,
    training,
    treatments,
)

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (
    scoring.score,
    station.station,
    plan.plan,
    census.census,
    treatments.treatments,
    scoring.export,
    training.train,
    teaching.teach,
    training.evaluate,
    explain.explain,
    experiment.experiment,
    bands.bands,
    cubes.info,
    cubes.convert,
    cubes.simulate,
    doctor.doctor,
    restore.restore,
):
    app.command()(command)
_GROUPS = {"calibrate": calibrate, "shots": shots, "correct": correct, "models": models, "species": species}
for name, group in _GROUPS.items():
    app.add_typer(group.app, name=name)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"hsi-lab {__version__}")
        raise typer.Exit


@app.callback()
def _describe(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Count and stage bagworm larvae in hyperspectral cubes."""


def main() -> None:
    """Exit with 0 when done, 1 when some input failed and 2 for wrong usage."""
    for stream in (sys.stdout, sys.stderr):
        # A Windows pipe's code page cannot spell every file name.
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="hsi-lab")
    except HsiLabError as error:
        _fail(error, 2 if isinstance(error, UsageError) else 1)
    except OSError as error:  # such as a share that went away, or a full disk under redirected output
        _fail(f"{error}. Check the path, its permissions and the free space.")
    except Exception as error:  # noqa: BLE001 (it is logged)
        if is_out_of_memory(error):
            _fail(TOO_LITTLE_MEMORY)
        _fail(f"{type(error).__name__}: {error}. {_logged()}")
    finally:
        gc.freeze()  # spares Python's last search for garbage, a twentieth of a short command


def _logged() -> str:
    import traceback

    from hsi_lab.base.error_log import log_error, report_request

    return report_request(log_error(None, f"While running {sys.argv[1:]}:\n{traceback.format_exc()}"))


def _fail(message: object, status: int = 1) -> NoReturn:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(status)
