"""Any name, in a PDF's fonts."""

import re
from functools import cache
from html import escape
from importlib.metadata import distribution

from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.ttfonts import TTFont

REGULAR, BOLD = "DejaVuSans", "DejaVuSans-Bold"
_CHINESE = "STSong-Light"  # not embedded: PDF readers supply it
_IS_CHINESE = re.compile("[\u3000-\u30ff\u4e00-\u9fa5\uff01-\uff5e]")


@cache
def register_fonts() -> frozenset[str]:
    """Make the fonts known to ReportLab, and return the characters that both weights have."""
    folder = distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf")  # without importing it
    fonts = [TTFont(name, f"{folder}/{name}.ttf") for name in (REGULAR, BOLD)]
    for font in (*fonts, UnicodeCIDFont(_CHINESE)):
        pdfmetrics.registerFont(font)
    shared = fonts[0].face.charToGlyph.keys() & fonts[1].face.charToGlyph.keys()
    return frozenset(chr(code) for code in shared if 0x20 <= code <= 0xFFFF)


def markup(text: str) -> str:
    """`text` for a paragraph. A character that no font has is given by its code point, so none is lost."""
    known = register_fonts()

    def shown(character: str) -> str:
        if character in known or character.isspace():
            return escape(character)
        if _IS_CHINESE.match(character):
            return f'<font name="{_CHINESE}">{character}</font>'
        return f"[U+{ord(character):04X}]"

    return escape(text) if known.issuperset(text) else "".join(map(shown, text))
