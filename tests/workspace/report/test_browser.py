from pathlib import Path

import pytest

from tests.workspace.report.browser import CHROMIUM, open_tab

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH")

OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        with open_tab(tmp_path_factory.mktemp("profile")) as opened:
            yield opened


def page_of(workspace) -> Path:
    return Path(workspace.report("page.html")["path"])


def requests(tab):
    return [event["request"]["url"] for event in tab.seen("Network.requestWillBeSent")]


def test_it_loads_nothing_else_and_breaks_no_rule_of_its_own(tab, samples):
    tab.open(page := page_of(samples))
    assert tab.value("[...document.querySelectorAll('h2')].map(each => each.textContent)") == [
        *("Where the time goes", "Lessons", "Needs attention"),
        *("Pulse", "Providers", "Recurring errors", "Open chains", "Insights", "Sessions"),
    ]
    assert tab.value("[...document.links].every(link => document.querySelector(link.getAttribute('href')))")
    assert requests(tab) == [page.as_uri()]
    assert tab.seen("Log.entryAdded") == []


def test_it_follows_the_colour_scheme(tab, samples):
    page, red = page_of(samples), {}
    for scheme in ("light", "dark"):
        tab.open(page, scheme=scheme)
        red[scheme] = tab.value("parseInt(getComputedStyle(document.body).backgroundColor.slice(4))")
    assert red["light"] > 200 and 0 < red["dark"] < 50


@pytest.mark.parametrize("workspace", ["samples", "hostile", "ws"])
def test_it_fits_a_phone(tab, workspace, request):
    tab.open(page_of(request.getfixturevalue(workspace)), width=375)
    assert tab.value(OVERFLOW) == 0
    tab.unfold()
    assert tab.value(OVERFLOW) == 0


def test_event_text_stays_text_even_without_the_policy(tab, hostile):
    tab.open(page := page_of(hostile), with_policy=False)
    tab.unfold()
    assert tab.value("typeof window.ran") == "undefined"
    assert tab.value("document.querySelectorAll('script, img, #planted, [onerror]').length") == 0
    assert "<script>window.ran=1</script>" in tab.value("document.body.innerText")
    assert requests(tab) == [page.as_uri()]


def test_a_session_unfolds_into_its_calls(tab, samples):
    tab.open(page_of(samples))
    second = "document.querySelectorAll('.session')[1]"
    assert tab.value(f"{second}.querySelector('.strip i').checkVisibility()") is False
    tab.value(f"{second}.querySelector('summary').click()")
    assert tab.value(f"{second}.querySelector('.strip i').checkVisibility()") is True
