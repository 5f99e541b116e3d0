"""Filling in a report's template."""

from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined


def render(package: str, template: str, /, **values: Any) -> str:
    """Users' text stays text. A template may include this package's `style.css`."""
    loader = ChoiceLoader([PackageLoader(each, ".") for each in (package, __package__)])
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    templates.filters["percent"] = lambda share: "–" if share is None else f"{share:.1%}"
    return templates.get_template(template).render(values)
