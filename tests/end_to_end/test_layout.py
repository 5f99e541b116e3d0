"""Rules of the source's layout that import-linter does not check."""

import ast
import importlib
import pkgutil
from collections import defaultdict
from graphlib import TopologicalSorter

import grimp
import pytest

import benchmarks
from tests.support.paths import ROOT

PACKAGES = ("acquisition", "calibration", "classifiers", "hsi_lab")
BENCHMARKS = [module.name for module in pkgutil.iter_modules(benchmarks.__path__) if not module.ispkg]


def test_no_modules_import_each_other_even_for_annotations():
    graph = grimp.build_graph(*PACKAGES, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(TopologicalSorter(imports).static_order())  # a cycle raises an error that names it
    assert order.index("acquisition.cube") < order.index("hsi_lab.pipeline.reading")


def test_no_two_classes_share_a_name():
    files = defaultdict(list)
    for path in (path for package in PACKAGES for path in (ROOT / package).rglob("*.py")):
        for node in ast.parse(path.read_bytes()).body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                files[node.name].append(path.relative_to(ROOT).as_posix())
    assert {name: paths for name, paths in files.items() if len(paths) > 1} == {}


@pytest.mark.parametrize("name", BENCHMARKS)
def test_a_benchmark_imports_and_says_what_it_measures(name):
    assert importlib.import_module(f"benchmarks.{name}").__doc__
