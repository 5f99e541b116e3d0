"""`station`."""

from contextlib import closing
from typing import Annotated, Any

from typer import Option

from hsi_lab.cli.options import DEFAULT_WORKSPACE, WorkspaceFolder, reads_shots


@reads_shots
def station(
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    camera: Annotated[
        str, Option(metavar="NAME", help="simulator, replay:DIR, folder:DIR or cuvis.")
    ] = "simulator",
    model: Annotated[str | None, Option(metavar="M", help="As for score.")] = None,
    **options: Any,
) -> None:
    """Open the live window: capture, see, correct, next tray."""
    from acquisition.cameras.names import camera_named
    from classifiers.runtime import load_runtime
    from hsi_lab.pipeline.options import Settings
    from hsi_lab.station.controller import Station
    from hsi_lab.tools.display import check_display

    settings, device = Settings.of(**options), camera_named(camera)
    check_display()
    load_runtime()  # on Windows its libraries do not load after Qt's
    from hsi_lab.station.views.application import run_window, start_qt

    application = start_qt()
    with closing(Station(device, workspace, model, settings)) as opened:
        run_window(application, opened)
