"""Runs the command line. Commands parse, call and print."""

import gc
import os
import sys

from ekglog.cli.output import warn
from ekglog.cli.shortcut import usual_arguments
from ekglog.core.errors import EkglogError


def main() -> None:
    # Folding makes millions of short-lived objects and no cycles, so the usual pace of collecting is wasted.
    gc.set_threshold(200_000)
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="replace")
    try:
        try:
            _run(*sys.argv[1:])
        finally:
            if sys.stdout:
                sys.stdout.flush()
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (EkglogError, OSError) as error:
        warn(str(error))
        sys.exit(1)


def _run(name: str = "", *words: str) -> None:
    # Each way imports only what it needs, because starting up is most of a command's time.
    if (arguments := usual_arguments(name, list(words))) is not None:
        from ekglog.cli.answers import ANSWERS

        code = ANSWERS[name](**arguments)
        # This spares the collector a walk through every module on the way out.
        gc.freeze()
        sys.exit(code)
    from ekglog.cli.app import build_app

    build_app(name)(prog_name="ekglog")
