"""Runs the jobs of a release 0.1 daemon, which starts them under this name even after its files are upgraded."""

import sys

from ekglog.daemon.jobs import run_job

if __name__ == "__main__":
    run_job(*sys.argv[1:])
