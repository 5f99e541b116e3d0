"""The commands that messages give for installing an extra."""

from importlib.metadata import PackageNotFoundError

from acquisition.extras import install_line
from tests.support.paths import ROOT


def test_the_command_names_the_libraries_and_never_a_package_called_hsi_lab(monkeypatch):
    declared = [
        "numpy>=2",
        "timm<1.2,>=1; extra == 'train'",
        'onnx; extra == "train"',
        "a; extra == 'trains'",
    ]
    monkeypatch.setattr("importlib.metadata.requires", lambda _name: declared)
    assert install_line("train").endswith(' -m pip install "timm<1.2,>=1" "onnx"')


def test_a_checkout_that_is_not_installed_is_named_by_its_folder(monkeypatch):
    def absent(name):
        raise PackageNotFoundError(name)

    monkeypatch.setattr("importlib.metadata.requires", absent)
    assert install_line("cluster").endswith(f' -m pip install "{ROOT}[cluster]"')
