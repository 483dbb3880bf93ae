import json

from hypothesis import given
from hypothesis import strategies as st

from ekglog.clients.splice import append, delete

VALUES = st.recursive(
    st.none() | st.integers() | st.text('a"\\,:]} é\n'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab}"), inner, max_size=3),
    max_leaves=6,
)


@given(st.lists(VALUES, max_size=3), VALUES, st.sampled_from([None, 0, 2, "\t"]), st.sampled_from(["\n", "\r\n"]))
def test_delete_undoes_append(items, value, indent, newline):
    text = json.dumps({"first": value, "list": items}, indent=indent, ensure_ascii=False).replace("\n", newline)
    longer = append(append(text, ["list"], value), [], value, "new")
    assert json.loads(longer) == {"first": value, "list": [*items, value], "new": value}
    assert delete(delete(longer, ["list", len(items)]), ["new"]) == text
    assert json.loads(delete(text, ["first"])) == {"list": items}


def test_a_new_member_is_indented_like_its_neighbours():
    assert append('{\n\t"a": 1\n}\n', [], [2], "b") == '{\n\t"a": 1,\n\t"b": [\n\t\t2\n\t]\n}\n'


def test_the_last_of_a_repeated_key_is_edited():
    assert append('{"a": [1], "a": [2]}', ["a"], 3) == '{"a": [1], "a": [2, 3]}'
