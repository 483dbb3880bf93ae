"""The fold's quick questions have the same answers as the full ones that they stand for."""

import pytest

from ekglog.parse.signatures import id_of, sign


@pytest.mark.parametrize("text", ["", "Exit code 137", "429 after 12s", "collected 3\nKeyError: 'a@example.com'\n"])
def test_the_id_alone_is_the_signatures(text):
    assert id_of(text) == sign(text).id
