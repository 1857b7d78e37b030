"""The book's palette and style, and the figures that both chapters and commands draw."""

from support.plot.style import COLOURS, population_colour, use_style

__all__ = ["COLOURS", "population_colour", "use_style"]
