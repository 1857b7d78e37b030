"""What a chapter needs from the book: stored values and figures with sliders."""

from support.book.records import record
from support.book.sliders import explore

__all__ = ["explore", "record"]
