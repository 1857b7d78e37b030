"""A Sphinx extension that links each chapter's first use of a term to the glossary."""

import re
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.util.nodes import make_refnode

_PAGE = "glossary"
_NOT_PROSE = (
    nodes.reference,
    nodes.literal,
    nodes.math,
    nodes.caption,
    nodes.citation,
    nodes.table,
    addnodes.pending_xref,
)


def setup(app: Sphinx) -> dict[str, bool]:
    """Register the extension."""
    app.connect("doctree-resolved", _link_terms)
    return {"parallel_read_safe": True}


def _link_terms(app: Sphinx, page: Any, name: str) -> None:
    if not name.startswith("chapters/") or _PAGE not in app.env.found_docs:
        return
    for entry in app.env.get_doctree(_PAGE).findall(nodes.definition_list_item):
        *terms, definition = entry.children
        pattern = _pattern([term.astext() for term in terms])
        for text in page.findall(nodes.Text):
            if (found := pattern.search(text)) and _is_prose(text):
                word = nodes.inline("", found[0], classes=["glossary-term"])
                tip = " ".join(definition.astext().split()).partition(". ")[0]
                link = make_refnode(app.builder, name, _PAGE, terms[0]["ids"][0], word, tip)
                before, after = text[: found.start()], text[found.end() :]
                text.parent.replace(text, [nodes.Text(before), link, nodes.Text(after)])
                break


def _pattern(spellings: list[str]) -> re.Pattern[str]:
    """Whole words, singular or plural. A spelling with capitals, such as LD, must have them."""
    words = [r"\s+".join(map(re.escape, spelling.split())) for spelling in spellings]
    either = "|".join(f"(?i:{word})" if word.islower() else word for word in words)
    return re.compile(rf"(?<![\w-])(?:{either})s?(?![\w-])")


def _is_prose(text: Any) -> bool:
    around, node = [], text
    while (node := node.parent) is not None:
        around.append(node)
    in_paragraph = any(isinstance(node, nodes.paragraph) for node in around)
    return in_paragraph and not any(isinstance(node, _NOT_PROSE) for node in around)
