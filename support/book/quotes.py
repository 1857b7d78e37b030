"""Stored values quoted in the book's own pages, so that the numbers there cannot go stale."""

import json
import re
from pathlib import Path

from support.book.chapters import find_chapters
from support.core.errors import InputError

_ROLE = re.compile(r"\{stored\}`(\S+) (\w+)((?:\[\d+\])*):([^`]*)`")


def fill_in(text: str, root: Path) -> tuple[str, list[str]]:
    """Replace each role such as ``{stored}`first-hmm private_rates[0]:.2f``` with its number.

    Also return a fault for each that names no stored number.
    """
    faults = []

    def number(role: re.Match[str]) -> str:
        slug, name, indices, form = role.groups()
        try:
            value = json.loads(find_chapters(root, [slug])[0].stored.read_bytes())[name]
            for index in re.findall(r"\d+", indices):
                value = value[int(index)]
            return format(value, form).replace("-", "\N{MINUS SIGN}")
        except (InputError, OSError, LookupError, TypeError):
            faults.append(f"{role[0]} names no stored number")
            return "?"

    return _ROLE.sub(number, text), faults
