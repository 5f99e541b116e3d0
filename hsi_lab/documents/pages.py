"""Fill in the Jinja templates of HTML reports."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from hsi_lab.documents import palette


def template_environment(package: str) -> Environment:
    """Return a Jinja environment for the templates in a package. It escapes users' text.

    A template may include the shared `style.css`, and use `palette` and the filter `percent`.
    """
    loader = ChoiceLoader([PackageLoader(each, ".") for each in (package, __package__)])
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    environment.globals["palette"] = palette
    environment.filters["percent"] = lambda share: "–" if share is None else f"{share:.1%}"
    return environment


def render(package: str, template: str, /, **values: Any) -> str:
    """Return the HTML of one of a package's templates, filled in with `values`."""
    return template_environment(package).get_template(template).render(values)


def notebook_html(title: str, rows: Sequence[Mapping[str, object]], notes: Iterable[str] = ()) -> str:
    """Return a result as Jupyter shows it: a title, a table whose rows are keyed by heading, and notes."""
    return render(__package__, "notebook.html", title=title, rows=rows, notes=notes)
