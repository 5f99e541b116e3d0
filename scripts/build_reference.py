"""Write the two reference pages that are generated from the code: python -m scripts.build_reference"""

from pathlib import Path

from scripts import cli_reference, python_reference

FOLDER = Path(__file__).parents[1] / "docs" / "reference"
NOTICE = (
    "<!-- Generated from the code by `python -m scripts.build_reference`. Edit the code, not this page. -->"
)


def generated_pages() -> dict[Path, str]:
    """Return each page's path and the text that it should have."""
    return {
        FOLDER / "cli.md": f"{cli_reference.render()}\n{NOTICE}\n",
        FOLDER / "python.md": f"{python_reference.render()}\n{NOTICE}\n",
    }


if __name__ == "__main__":
    for path, text in generated_pages().items():
        path.write_text(text, encoding="utf-8", newline="\n")
