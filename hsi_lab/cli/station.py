"""`station`."""

from typing import Annotated, Any

from typer import Option

from hsi_lab.cli.options import DEFAULT_WORKSPACE, SpeciesOption, WorkspaceFolder, reads_shots

_CAMERA_HELP = "simulator, usb, usb:N, folder:DIR, replay:DIR, video:FILE or cuvis:FILE."


@reads_shots
def station(
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    camera: Annotated[str, Option(metavar="NAME", help=_CAMERA_HELP)] = "simulator",
    model: Annotated[str | None, Option(metavar="M", help="As for score.")] = None,
    species: SpeciesOption = None,
    language: Annotated[
        str | None, Option(metavar="CODE", help="en, ms or id. By default the one last chosen in the window.")
    ] = None,
    start_page: Annotated[
        bool, Option("--start-page", help="Choose the workspace, species and camera in a window.")
    ] = False,
    launcher: Annotated[
        bool, Option("--launcher", help="Put a launcher for the start page on the desktop, and stop.")
    ] = False,
    **options: Any,
) -> None:
    """Open the live window: capture, correct, and make the census report."""
    from dataclasses import replace

    from acquisition.cameras.names import camera_named
    from classifiers.runtime import load_runtime
    from hsi_lab.pipeline.options import Settings
    from hsi_lab.station.language import use_language
    from hsi_lab.station.opening import Bench
    from hsi_lab.tools.display import check_display

    if launcher:
        from hsi_lab.station.views.jobs import launcher_on_desktop

        print(f"Wrote {launcher_on_desktop()}")
        return
    bench = Bench(
        workspace=workspace, camera=camera, species=species, model=model, settings=Settings.of(**options)
    )
    # Wrong usage is reported before the lack of a display.
    camera_named(camera)
    use_language(language or "en")
    check_display()
    load_runtime()  # on Windows its libraries do not load after Qt's
    from hsi_lab.station.views.application import Desk, start_qt

    application = start_qt()
    desk = Desk(language)
    if start_page:
        desk.show_start_page(replace(desk.last_bench(), model=model, settings=bench.settings))
    else:
        desk.show_station(bench, bench.open())
    desk.run(application)
