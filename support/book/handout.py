"""A folder to work in or hand round: a build's notebooks, and the public data that they read."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from support.book.build import Built
from support.book.notebooks import EDITIONS
from support.datasets import ROOT

_README = """\
# Ancient Genomes, Living Traits

Each folder is a part of the book, and each notebook a chapter. They need the package
`archaic-genomics`, with its extra `book`. Start JupyterLab in this folder:

```sh
{start}
```

Run a chapter from the top. After each exercise in code comes a cell that checks your answer.
"""
_DATA = """
`data` holds the case studies' public data, so no network is needed. `archaic data list` gives each
set's credit and licence.
"""


def copy(built: Built, folder: Path, *, solutions: bool) -> Iterator[str]:
    """Fill `folder`, never replacing a file. Yield a line for each that is new or differs."""
    names = [f"{run.chapter.name}.ipynb" for run in built.runs]
    for name in names:
        source, target = built.html / EDITIONS[solutions] / name, folder / name
        if _copy(source, target):
            yield f"Wrote {target}"
        elif target.read_bytes() != source.read_bytes():
            yield f"Kept your {target}. Remove it to get the book's."

    read = {
        Path(x) for run in built.runs for x in run.notebook.metadata.get("run", {}).get("data", [])
    }
    public = sorted(path for path in read if not path.is_relative_to(ROOT / "data"))
    for source in public:
        target = folder / "data" / source.name
        files = [file for file in source.rglob("*") if file.is_file()]
        if sum(_copy(file, target / file.relative_to(source)) for file in files):
            yield f"Wrote {target}"
    if names and not (readme := folder / "README.md").exists():
        start = f"{'ARCHAIC_DATA=$PWD/data ' * bool(public)}jupyter lab"
        readme.write_text(_README.format(start=start) + _DATA * bool(public), encoding="utf-8")


def _copy(source: Path, target: Path) -> bool:
    if target.exists():
        return False
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
    return True
