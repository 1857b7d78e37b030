"""Notebooks for readers, made from the built pages so that every reference is resolved."""

import base64
import mimetypes
import re
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import Any

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from support.book.markup import CELL_TAG, is_stray

EDITIONS = {True: "notebooks", False: "students"}
"""The site's folders of notebooks, by whether they have the solutions."""

_BREAK = "\ue000"  # A private-use character, which no prose holds.
_ANSWER = -1  # In place of a cell's index.
_FOLDED = {"hide-input", "hide-cell", "remove-input", "remove-cell", "check"}


def export(executed: NotebookNode, page: Path, *, solutions: bool = True) -> NotebookNode:
    """The chapter as plain Markdown and code, with no outputs.

    Its solutions are folded, or else each gives way to an empty cell for the student's answer.
    """
    code = {i: cell for i, cell in enumerate(executed.cells) if cell.cell_type == "code"}
    cells = []
    (article,) = BeautifulSoup(page.read_bytes(), "html.parser").select("article.bd-article")
    for solution in [] if solutions else article.select(".solution"):
        for cell in solution.select("div.cell"):
            del code[_index(cell)]
        solution.replace_with(f"{_BREAK}{_ANSWER},0{_BREAK}")
    for piece in _pieces(article, page.parent):
        if isinstance(piece, str):
            cells.append(new_markdown_cell(piece))
            continue
        index, in_solution = piece
        if index == _ANSWER:
            cells.append(new_code_cell("# Your answer\n"))
        # Cells that the page leaves out still have to run, in their order.
        cells += [_code(code.pop(i), in_solution) for i in list(code) if i <= index]
    cells += [_code(cell, False) for cell in code.values()]
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"
    metadata = {key: executed.metadata[key] for key in ("kernelspec", "language_info")}
    notebook: NotebookNode = new_notebook(cells=cells, metadata=metadata)
    return notebook


def _code(cell: NotebookNode, in_solution: bool) -> NotebookNode:
    tags = [*cell.metadata.get("tags", []), *(["solution"] if in_solution else [])]
    source = cell.source
    if in_solution and not source.startswith("%%"):
        source = f"# Solution\n{source}"  # A folded cell still shows its first line.
    if "check" in tags:
        source = f"# Run this cell to check your answer\n{source}"
    if any(is_stray(output, cell) for output in cell.outputs):
        source += ";"
    clean: NotebookNode = new_code_cell(source, metadata={"tags": tags} if tags else {})
    if in_solution or _FOLDED.intersection(tags):
        clean.metadata["jupyter"] = {"source_hidden": True}
    return clean


def _index(cell: Tag) -> int:
    (index,) = re.findall(rf"tag_{CELL_TAG}(\d+)", " ".join(cell.get_attribute_list("class")))
    return int(index)


def _pieces(article: Tag, folder: Path) -> Iterator[str | tuple[int, bool]]:
    """A page's prose, and between it each code cell's index and whether it is in a solution."""
    for clutter in article.select(".headerlink, .backrefs, script, style"):
        clutter.decompose()
    for cell in article.select("div.cell"):
        in_solution = cell.find_parent(class_="solution") is not None
        captions = [caption.extract() for caption in cell.select("figcaption")]
        cell.replace_with(f"{_BREAK}{_index(cell)},{in_solution:d}{_BREAK}", *captions)
    for image in article.select("img"):
        file = folder / str(image["src"])
        if file.is_file():
            content = base64.b64encode(file.read_bytes()).decode()
            image["src"] = f"data:{mimetypes.guess_type(file)[0]};base64,{content}"
    converter = _Converter(heading_style="atx", bullets="-", escape_misc=False)
    for position, text in enumerate(converter.convert_soup(article).split(_BREAK)):
        if position % 2:
            yield int(text[:-2]), text.endswith("1")
        elif text.strip():
            yield re.sub(r"\n{3,}", "\n\n", text).strip()


class _Converter(MarkdownConverter):
    """Writes Sphinx's maths, boxes and links as the Markdown that JupyterLab shows."""

    def escape(self, text: str, parent_tags: set[str]) -> str:
        return escape(re.sub(r"([*_])", r"\\\1", text), quote=False).replace("$", r"\\$")

    def convert_span(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return f"${el.get_text()[2:-2].strip()}$" if "math" in _classes(el) else text

    def convert_div(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        if "math" in _classes(el):
            return _equation(el)
        if "citation" in _classes(el):
            return f"\n\n{' '.join(text.split())}\n\n"
        if "admonition" in _classes(el):
            title, _, body = text.strip().partition("\n\n")
            if _classes(el) & {"dropdown", "solution"}:
                return _folded(el.select(".admonition-title")[0], body)
            if _BREAK not in text:
                return "\n\n" + re.sub(r"(?m)^", "> ", f"**{title}**\n\n{body}") + "\n\n"
            return f"\n\n**{title}**\n\n{body}\n\n"
        return f"\n\n{text.strip()}\n\n"

    def convert_details(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return _folded(el.select("summary")[0], text)

    def convert_summary(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return ""

    def convert_a(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        address = str(el.get("href", "")).partition("#")[0]
        if "external" in _classes(el):
            return f"[{text}]({el['href']})"
        if re.fullmatch(r"(\.\./\d[^/]*/)?\d[^/]*\.html", address):  # Another chapter.
            return f"[{text}]({address.removesuffix('.html')}.ipynb)"
        return text


def _classes(element: Tag) -> set[Any]:
    return set(element.get_attribute_list("class"))


def _equation(element: Tag) -> str:
    tex = "".join(element.find_all(string=True, recursive=False)).strip()
    tex = tex.removeprefix(r"\[").removesuffix(r"\]").strip()
    if number := element.select_one(".eqno"):
        tex += rf" \tag{{{number.get_text().strip('()')}}}"
    return f"\n\n$$\n{tex}\n$$\n\n"


def _folded(title: Tag, body: str) -> str:
    """Fold the prose under its title; a fold cannot span the code cells within it."""
    summary = escape(re.sub(r"\\[()]", "$", " ".join(title.get_text().split())), quote=False)
    pieces = body.split(_BREAK)
    for i in range(0, len(pieces), 2):
        if prose := pieces[i].strip():
            heading = f"{summary}, continued" if i else summary
            pieces[i] = f"\n\n<details><summary>{heading}</summary>\n\n{prose}\n\n</details>\n\n"
        elif i == 0:
            pieces[i] = f"\n\n**{summary}**\n\n"
    return _BREAK.join(pieces)
