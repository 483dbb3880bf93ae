"""Runs the command line. Commands parse, call and print."""

import gc
import os
import sys

from ekglog.core.errors import EkglogError


def main() -> None:
    # Folding makes millions of short-lived objects and no cycles, so the usual pace of collecting is wasted.
    gc.set_threshold(200_000)
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="replace")
    try:
        try:
            _run(sys.argv[1:])
        finally:
            if sys.stdout:
                sys.stdout.flush()
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (EkglogError, OSError) as error:
        from ekglog.cli.output import warn

        warn(str(error))
        sys.exit(1)


def _run(words: list[str]) -> None:
    if words[:1] == ["advise"]:
        from ekglog.cli.advising import give_advice, plain_options

        if (options := plain_options(words[1:])) is not None:
            sys.exit(give_advice(**options))
    if words[:1] == ["check"]:
        from ekglog.cli import checking

        if (options := checking.plain_options(words[1:])) is not None:
            sys.exit(checking.give_verdict(**options))
    if words[:1] == ["import"]:
        from ekglog.cli import importing

        if (options := importing.plain_options(words[1:])) is not None:
            importing.import_and_report(**options)
            # Nothing is left open, and collecting every module on the way out is a twelfth of a repeated import.
            gc.freeze()
            sys.exit(0)
    from ekglog.cli.app import build_app

    build_app(words[0] if words else None)(prog_name="ekglog")
