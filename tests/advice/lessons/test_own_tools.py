"""Tools with arbitrary names and JSON arguments. A history has one (failed arguments, error, change) per session."""

import pytest

from tests.advice.lessons.stories import call, sessions

ORDERS = ("A1041", "B2277")
DATES = (("03/04/2026", "2026-03-04"), ("5 May 2026", "2026-05-05"))
NAMES = ("Ada Quill", "Bo Marsh")


def twice(args, error, change):
    return [(args, error, change)] * 2


def each_order(args, error, *changes):
    return [
        ({"order_id": order, **args}, error.format(order), change)
        for order, change in zip(ORDERS, changes * 2, strict=False)
    ]


def sql(error, wrong, right):
    return [({"sql": wrong.format(n)}, error, {"sql": right.format(n)}) for n in (17, 23)]


# Each has the words that the brief must hold, and those that it must not.
TEACH = {
    "column": (
        sql("no such column: email", "SELECT email FROM users WHERE id={}", "SELECT mail FROM users WHERE id={}"),
        ["`users.email`", "`mail` worked"],
        ["17", "23"],
    ),
    "table": (
        sql(
            'relation "order_rows" does not exist', "select * from order_rows limit {}", "select * from items limit {}"
        ),
        ["`order_rows`", "`items` worked"],
        [],
    ),
    "added": (
        each_order({}, "reason is required for refunds", {"reason": "arrived broken"}, {"reason": "too late"}),
        ["`reason` added"],
        ["broken", "late", *ORDERS],
    ),
    "key": (each_order({"currency": "euro"}, "KeyError: 'euro'", {"currency": "EUR"}), ['currency: "EUR"'], ORDERS),
    "date": (
        [({"day": bad}, f"ValueError: Invalid isoformat string: '{bad}'", {"day": good}) for bad, good in DATES],
        ["`day`", "YYYY-MM-DD"],
        ["2026"],
    ),
    "region": (twice({"region": "europe"}, "unknown region 'europe'", {"region": "eu-west-1"}), ["eu-west-1"], []),
    "offered": (
        [({"unit": bad}, f"unsupported unit '{bad}'; use metric or us", {"unit": "metric"}) for bad in ("kg", "si")],
        ["`unit`", 'unit: "metric"'],
        [],
    ),
    "unnamed": (
        each_order({}, "TypeError: 'NoneType' object is not iterable", {"tags": "red"}, {"tags": "blue"}),
        ["`tags` added"],
        ["blue", "red"],
    ),
    "phone": (
        [({"phone": f"0171 {n}"}, f"invalid number: 0171 {n}", {"phone": f"+49171{n}"}) for n in (555123, 555987)],
        ["`phone`", "invalid number"],
        ["555"],
    ),
    "limit": (twice({"limit": 500}, "limit must be at most 100", {"limit": 100}), ["limit: 100"], []),
    "mysql": (
        sql(
            "(1054, \"Unknown column 'u.born' in 'field list'\")", "select u.born, {} from u", "select u.dob, {} from u"
        ),
        ["`u.born`", "`dob` worked"],
        [],
    ),
    "enum": (
        each_order({"priority": "urgent"}, "ValueError: 'urgent' is not a valid Priority", {"priority": "high"}),
        ['priority: "high"'],
        ORDERS,
    ),
    "zone": (
        twice({"tz": "PST"}, "ZoneInfoNotFoundError: 'No time zone found with key PST'", {"tz": "America/Los_Angeles"}),
        ["America/Los_Angeles"],
        [],
    ),
    "positional": (
        [
            ({"text": "hi"}, "TypeError: send() missing 1 required positional argument: 'name'", {"name": n})
            for n in NAMES
        ],
        ["name", "added"],
        ["Ada", "Marsh"],
    ),
    "same date": (
        twice({"start": "tomorrow"}, "time data 'tomorrow' does not match format '%Y-%m-%d'", {"start": "2026-03-04"}),
        ["YYYY-MM-DD"],
        ["2026"],
    ),
    "same id": (
        twice({"order_id": "1041"}, "order_id must start with '#'", {"order_id": "#1041"}),
        ["must start with"],
        ["1041"],
    ),
}
SILENT = {
    "seat": twice({"seat": "12A"}, "Seat 12A is already occupied", {"seat": "14C"}),
    "coupon": twice({"code": "SPRING"}, "Coupon 'SPRING' has expired", {"code": "SUMMER"}),
    "closed": [({"day": day}, "The clinic is closed on that day", {"day": "2026-06-01"}) for _, day in DATES],
    "slow": twice({"depth": "full"}, "TimeoutError: timed out after 30s", {"depth": "quick"}),
    "other errors": [({"lang": "german"}, "KeyError: 'german'", {"lang": "de"}), ({"lang": "x"}, "disk on fire", None)],
    "minimum": twice({"party": 9}, "Sorry, no tables left for that time", {"party": 4}),
    "no order": each_order({}, "order {} not found", {"order_id": "C1"}, {"order_id": "C2"}),
    "same order": twice({"order_id": "A1041"}, "order A1041 not found", {"order_id": "A1042"}),
    "funds": twice({"amount": 90}, "insufficient funds", {"amount": 50}),
    "funds, no retry": twice({"amount": 90}, "insufficient funds", None),
    "stock": twice({"size": "large"}, "size 'large' is out of stock", {"size": "small"}),
    "customer": [({"name": name}, f"no customer named '{name}'", {"name": name[:3]}) for name in NAMES],
    "shipped": each_order({}, "order {} has already been shipped", None),
    "outage": [({"page": n}, "503 Service Unavailable", {"page": n + 1}) for n in (1, 5)],
    "once": [({"currency": "euro"}, "KeyError: 'euro'", {"currency": "EUR"})],
    "two changes": [({"a": n, "b": n}, "RuntimeError: boom", {"a": n + 1, "b": n + 2}) for n in (1, 5)],
}


def brief_after(ws, history):
    for number, (args, error, change) in enumerate(history):
        retry = [call("desk", args | change)] if change else []
        sessions(ws, call("desk", args, error), *retry, names=[f"s{number}"])
    return ws.brief().text


@pytest.mark.parametrize("name", TEACH)
def test_a_mistake_of_the_call_is_told(ws, name):
    history, wanted, private = TEACH[name]
    told = brief_after(ws, history).partition("\n")[2]
    assert all(words in told for words in wanted), told
    assert not any(words in told for words in private), told


@pytest.mark.parametrize("name", SILENT)
def test_anything_else_is_not(ws, name):
    assert brief_after(ws, SILENT[name]) == ""


@pytest.mark.parametrize(
    ("error", "told"),
    [
        ("Error: the plan of Ada Quill-Ström has no seats", "the plan of … has no seats"),
        ("Error: Unprocessable Entity, the plan has no seats", "Unprocessable Entity"),
        ("Error: Invalid Request, the plan has no seats", "Invalid Request"),
    ],
)
def test_a_full_name_that_only_the_error_holds_is_masked(ws, error, told):
    for session in "abc":
        ws.record(session=session, tool="add_seat", args={"plan": 7}, status="error", log=error)
    assert told in ws.brief().text and "Quill" not in repr(ws.lessons(all=True))
