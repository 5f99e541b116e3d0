"""The colours of every report, figure and overlay."""

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE = "#0072b2"
GREEN = "#009e73"
VERMILION = "#d55e00"
PINK = "#cc79a7"
ORANGE = "#e69f00"
SKY_BLUE = "#56b4e9"

PURPLE = "#7a3cc8"
OLIVE = "#8a8a00"
BROWN = "#7f4f24"

INK = "#22272e"
QUIET = "#59636e"
"""For secondary text, reference lines and whatever is not counted."""
RULE = "#d8dee4"
PALE = "#f3f5f7"
WHITE = "#ffffff"

SERIES_COLOURS = (BLUE, GREEN, VERMILION, PINK, ORANGE, SKY_BLUE, BROWN, OLIVE, INK)
"""For classes, or the lines of a figure, in this order. Each is dark enough for white paper."""
