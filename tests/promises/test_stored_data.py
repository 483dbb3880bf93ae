import hashlib
import json

import msgspec

from ekglog.advice.slow_stage import SLOW
from ekglog.state.fold.quick_stage import QUICK
from ekglog.version import FOLD_VERSION

# The fold's version, and a digest of the rows that it makes of the released workspace.
FOLDED = (30, "0a9e313830ec")


def test_the_workspace_of_the_first_release_opens_whole(released):
    status = released.sync()
    assert (status.events, status.skipped, status.rejected, status.problems) == (304, 0, 0, [])
    assert released.advise("stuck").should_escalate and not released.advise("stuck", threshold=5).should_escalate
    assert released.engine.settings.threshold == 4 and released.advise("cleared").strikes == 0
    assert [rank["name"] for rank in released.overview()["providers"] if "alert" in rank] == ["gamma"]
    fixes = [{lesson.fix.text for lesson in released.lessons(all=every) if lesson.fix} for every in (False, True)]
    assert "pnpm test" in fixes[0] and fixes[1] - fixes[0] == {"make format"}
    assert released.strategy("bugfix").strategy == "test-first"
    assert released.similar("invoice export")[0].errors[0]["error"] == "no fonts are installed"
    template = released.template.list(tags=["python"])[0]
    assert (template.name, template.uses, template.successes) == ("debug", 1, 1)
    assert len(released.template.inject("debug", [])) > len(template.calls) > 3


def rounded(text):
    """Platforms differ in the last digits of a float."""
    return round(float(text), 3)


def test_the_folds_version_rises_when_its_rows_change(released):
    names = {*QUICK.tables, *SLOW.tables} - {"incidents"}
    rows = released.engine.read(lambda store: {str(name): store[name].newest() for name in names})
    plain = json.dumps(json.loads(msgspec.json.encode(rows), parse_float=rounded), sort_keys=True)
    folded = FOLD_VERSION, hashlib.sha256(plain.encode()).hexdigest()[:12]
    assert folded == FOLDED, "existing stores are out of date: raise FOLD_VERSION, then put the new pair in FOLDED"
