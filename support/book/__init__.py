"""What a chapter needs from the book: stored values, sliders and the exercises' checks."""

from support.book.answers import check_answer
from support.book.records import record
from support.book.sliders import explore

__all__ = ["check_answer", "explore", "record"]
