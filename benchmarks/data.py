"""Where the evaluation data lies. It is other people's work, and is kept outside the repository."""

import os
from pathlib import Path

DATA = Path(os.environ.get("EKGLOG_DATA") or Path(__file__).resolve().parents[2] / "shared" / "data")
