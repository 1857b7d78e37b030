"""``--scheduler``, for every command that has ``--jobs``."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from support.cli.terminal import say

Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Run on the Dask cluster at this address, in place of --jobs."),
]


def with_scheduler(command: Callable[..., Any]) -> Callable[..., Any]:
    """`command` with the further option, if it has parallel work and lacks the option."""
    signature = inspect.signature(command)
    if "jobs" not in signature.parameters or "scheduler" in signature.parameters:
        return command

    @wraps(command)
    def run(*, scheduler: str | None = None, **options: Any) -> Any:
        if scheduler is None:
            return command(**options)
        from support.core.parallel import cluster
        from support.core.scratch import scratch_in

        # Other machines see the working folder, but not this one's temporary folder.
        with cluster(scheduler) as workers, scratch_in(Path.cwd()):
            say(f"Workers of {scheduler} so far: {workers}.")
            return command(**options)

    further = inspect.Parameter(
        "scheduler", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Scheduler
    )
    parameters = [*signature.parameters.values(), further]
    vars(run)["__signature__"] = signature.replace(parameters=parameters)
    run.__annotations__ = {**command.__annotations__, "scheduler": Scheduler}
    return run
