"""Options that mean the same in every command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from support.cli import figures

Files = Annotated[
    list[Path],
    Argument(
        metavar="FILE...",
        help="Genotypes: VCF, BCF, EIGENSTRAT, PLINK 1 or 2, or a tree sequence.",
        show_default=False,
    ),
]
Samples = Annotated[
    Path | None, Option(metavar="TABLE", help="Table with columns sample and population.")
]
Out = Annotated[
    Path | None, Option(metavar="FILE", help="Where to write the table. [default: standard output]")
]
Plot = Annotated[
    Path | None,
    Option(metavar="FILE", callback=figures.checked, help="Draw a figure (.png, .pdf or .svg)."),
]
Seed = Annotated[int, Option(min=0, metavar="N", help="Seed of the random numbers.")]
Jobs = Annotated[int, Option(min=0, metavar="N", help="Worker processes; 0 means one a core.")]
Map = Annotated[
    Path | None,
    Option("--map", metavar="FILE", help="Genetic map: HapMap, 'pos chr cM' or PLINK .map."),
]
Masks = Annotated[
    list[str] | None,
    Option(
        "--mask",
        metavar="[POP=]BED",
        help="Callable sequence, for everyone or for one population. Repeat for more.",
    ),
]
RegionText = Annotated[
    str | None,
    Option("--region", metavar="R", help="CONTIG or CONTIG:FIRST-LAST, one-based and closed."),
]
