"""The commands that add a plugin's method to the leaderboard."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

import benchmark
from benchmark.cli.flags import Force, flag, with_flags


@with_flags({"plugin", "data_dir"}, plugin="The method's files. Default: those that trained it.")
def submit(
    results: Annotated[Path, typer.Argument(help="The --out folder of the plugin's runs.")],
    output: Annotated[Path, flag("FILE", "The submission to write, such as mine.zip.")],
    suite: Annotated[
        str | None, flag("NAME", "A shipped suite. Default: the one nearest the runs' datasets.")
    ] = None,
    method: Annotated[
        str | None, flag("NAME", "The method. Default: the only plugin's among the results.")
    ] = None,
    tuning: Annotated[
        str, flag("TEXT", "How you chose its defaults, and on which data. Shown with its row.")
    ] = "",
    force: Force = False,
    **options: Any,
) -> None:
    """Check that a plugin's runs cover a suite, and pack them with its source."""
    made = benchmark.submit(
        results, output, suite=suite, method=method, tuning=tuning, force=force, **options
    )
    print(
        f"Wrote {output}: {len(made.records)} runs of {made.method} on the suite "
        f"{made.manifest.suite}, for leaderboard version {made.manifest.leaderboard_version}.\n"
        f"It makes these files public: {', '.join(made.sources)}.\n"
        f"To see its row: bench report {shlex.quote(str(output))}"
    )


@with_flags({"data_dir"})
def verify(
    submission: Annotated[Path, typer.Argument(help="A file that bench submit wrote.")],
    run_code: Annotated[
        bool,
        flag(
            "", "Needed: run the submitter's code, with your rights and no sandbox.", "--run-code"
        ),
    ] = False,
    **options: Any,
) -> None:
    """Run a submission's code to retrain a random seed, and mark its row if they agree."""
    result = benchmark.verify(submission, run_code=run_code, progress=True, **options)
    print(result.render(), end="")
    if not result.passed:
        raise typer.Exit(1)
