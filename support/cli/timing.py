"""``archaic timing``: find adaptively introgressed regions, and date the selection in them."""

import typer

from support.cli import _timing_fit, _timing_planning, _timing_regions

app = typer.Typer(help="Date selection on introgressed alleles.", no_args_is_help=True)

app.command()(_timing_fit.fit)
app.command()(_timing_fit.neutral)
app.command()(_timing_regions.scan)
app.command()(_timing_regions.frequencies)
app.command()(_timing_planning.simulate)
app.command()(_timing_planning.power)
