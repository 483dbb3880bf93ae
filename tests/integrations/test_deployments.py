import pytest

from ekglog.advice.policy.answers import Rank
from ekglog.core.endpoints import provider_name
from ekglog.integrations.deployments import DeploymentChooser
from ekglog.integrations.echoes import without_echoes


@pytest.mark.parametrize(
    ("api_base", "name"),
    [
        (None, "openai"),
        ("https://api.openai.com/v1/", "openai"),
        ("https://me:hunter2@gateway.example/eu/v1?key=x", "openai@gateway.example:eu"),
        ("https://EU.Example:443/v1", "openai@eu.example"),
        ("localhost:8000", "openai@localhost:8000"),
    ],
)
def test_provider_names(api_base, name):
    assert provider_name("openai", api_base) == name


def ranks(**scores):
    return {name: Rank(name=name, score=s, state="cooling" if s < 0 else "ok") for name, s in scores.items()}


@pytest.mark.parametrize(
    ("scores", "tried", "chosen"),
    [
        (ranks(a=0.96, b=0.99), "", "aaaaaa"),
        (ranks(a=0.8, b=0.99), "", "bbbbab"),
        (ranks(a=-0.1, b=0.02), "", "bbbbbb"),
        (ranks(a=-0.5, b=-0.1), "", "bbbbbb"),
        (ranks(a=0.99, b=-0.1), "a", "bbbbbb"),
        (ranks(a=0.99, b=0.5), "aba", "bbbbbb"),
        ({}, "", "aaaaaa"),
    ],
)
def test_choices(scores, tried, chosen):
    chooser = DeploymentChooser()
    assert "".join(chooser.choose(["a", "b"], scores, list(tried)) for _ in chosen) == chosen


@pytest.mark.parametrize(
    ("prompt", "error", "kept"),
    [
        ("my PIN 4821", "Flagged: 'my PIN 4821'.", "Flagged: '[prompt]'."),
        ("Please read the secret merger plan now", "near 'the secret merger pl...'", "near '[prompt]...'"),
        ("请把这份机密的合并计划翻译成英文", "无效: 请把这份机密的合并计划翻译成英文", "无效: [prompt]"),
        ("anything", "Field required [input_value={'con...ing'}]", "Field required [input_value=[prompt]"),
        ("hi", "This user hit the rate limit", "This user hit the rate limit"),
    ],
)
def test_echoes(prompt, error, kept):
    assert without_echoes(error, [{"role": "user", "content": [{"type": "text", "text": prompt}]}]) == kept
