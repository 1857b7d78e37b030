"""What every chapter and page of the real book must have. Nothing is executed."""

import ast
import re
import symtable

import pytest
from IPython.core.inputtransformer2 import TransformerManager

from support.book import markup, outline, quotes
from support.book.chapters import find_chapters
from support.datasets import ROOT

CHAPTERS = find_chapters(ROOT)
TAUGHT = [chapter for chapter in CHAPTERS if not chapter.name.endswith("from-the-shell")]
taught = pytest.mark.parametrize("chapter", TAUGHT, ids=lambda chapter: chapter.name)


def kinds(text):
    openings = re.findall(r"```\{exercise(?:-start)?\}\n(?::.*\n)*\n(.*)", text)
    return [re.match(r"\*?(On paper|In code|Open|)", opening)[1] for opening in openings]


def names(code):
    """The global names that code defines, and those that it uses."""
    top = symtable.symtable(TransformerManager().transform_cell(code), "cell", "exec")
    defined = {s.get_name() for s in top.get_symbols() if s.is_assigned() or s.is_imported()}
    used, tables = set(), [top]
    for table in tables:
        tables += table.get_children()
        used |= {s.get_name() for s in table.get_symbols() if s.is_global() and s.is_referenced()}
    return defined, used


def exercise_faults(text):
    """What would go wrong in the students' edition, which has the checks and no solutions."""
    faults, given, needed, solved, answers = [], set(), set(), set(), []
    in_solution = due = False
    for cell in markup.read(text).cells:
        if cell.cell_type == "markdown":
            for kind in kinds(cell.source):
                faults += ["an exercise in code has no check"] * due
                due = kind == "In code"
            if fences := re.findall(r"```\{solution-(start|end)", cell.source):
                in_solution = fences[-1] == "start"
        elif in_solution:
            solved |= names(cell.source)[0]
        elif "check" in cell.metadata.get("tags", []):
            (answer,) = ast.parse(cell.source).body[-1].value.args[:1]
            answers.append(names(ast.unparse(answer))[1])
            needed |= names(cell.source.replace(ast.get_source_segment(cell.source, answer), "0"))[
                1
            ]
            due = False
        else:
            defined, used = names(cell.source)
            given, needed = given | defined, needed | used
    faults += ["an exercise in code has no check"] * due
    faults += [f"only a solution defines {name}" for name in sorted(needed & solved - given)]
    return faults + ["a check needs no answer" for used in answers if not used & solved - given]


@taught
def test_a_chapter_has_each_kind_of_exercise_and_a_check_for_those_in_code(chapter):
    text = chapter.source.read_text()
    assert set(kinds(text)) == {"On paper", "In code", "Open"}
    assert exercise_faults(text) == []


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        (":tags: [check]", "", "an exercise in code has no check"),
        ("SEED = 1", "median_cm = 0", "a check needs no answer"),
        ("rel=0.1", "rel=median_cm", "only a solution defines median_cm"),
    ],
)
def test_a_missing_or_useless_check_is_noticed(skeleton, old, new, fault):
    assert exercise_faults(skeleton) == []
    assert fault in exercise_faults(skeleton.replace(old, new))


@taught
def test_a_chapter_has_its_figures_a_slider_and_a_cell_of_parameters(chapter):
    cells = markup.read(chapter.source.read_text()).cells
    assert sum("caption" in cell.metadata for cell in cells) >= 4
    assert any("explore(" in cell.source for cell in cells if cell.cell_type == "code")
    assert any("parameters" in cell.metadata.get("tags", []) for cell in cells)


def test_the_outline_has_every_chapter_and_each_needs_only_earlier_ones():
    entries, order = outline.read(ROOT), [chapter.name for chapter in CHAPTERS]
    assert list(entries) == order
    assert all(set(entries[name].needs) <= set(order[:i]) for i, name in enumerate(order))


def test_every_quoted_number_is_stored():
    for page in ROOT.glob("book/*.md"):
        text, faults = quotes.fill_in(page.read_text(), ROOT)
        assert faults == []
        assert "{stored}" not in text
