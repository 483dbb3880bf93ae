import os
import random
from pathlib import Path

import pytest

from ekglog import Workspace
from ekglog.parse.signatures import explain, family_of
from ekglog.workspace.daemon import control
from tests.support import eventually, file_call, line, published, run_json, shell, write

FAMILIES = {
    "db": "database schema column index query postgres table migration",
    "ui": "button layout colour modal css sidebar font responsive",
    "ops": "deploy docker cluster pipeline helm rollout container registry",
}
SHARED = "urgent customer ticket small broken today issue review"
BEST = {"db": "plan", "ui": "try", "ops": None}


def family_tasks(seed, shuffled=False):
    rng, tasks = random.Random(seed), []
    for number in range(300):
        family, strategy = rng.choice(list(FAMILIES)), rng.choice(["plan", "try"])
        words = rng.sample(FAMILIES[family].split(), 3) + rng.sample(SHARED.split(), 2)
        passed = rng.random() < (0.85 if strategy == BEST[family] else 0.4)
        tasks.append([f"{family}{number}", " ".join(words), strategy, "success" if passed else "error"])
    outcomes = rng.sample([task[3] for task in tasks], len(tasks)) if shuffled else [task[3] for task in tasks]
    return [
        line(n, task_id=task, summary=summary, strategy=strategy, status=status, agent=f"likes-{strategy}")
        for n, ((task, summary, strategy, _), status) in enumerate(zip(tasks, outcomes, strict=True))
    ]


@pytest.mark.parametrize("seed", range(3))
def test_planted_families_and_their_best_strategies_are_recovered(ws, seed):
    write(ws, *family_tasks(seed))
    families = run_json("consolidate")["families"][:3]
    named = {next(name for name, words in FAMILIES.items() if found["about"][0] in words): found for found in families}
    assert {name: found["best"] and found["best"]["strategy"] for name, found in named.items()} == BEST
    assert sum(found["size"] for found in families) >= 285
    assert all(task.startswith(name) for name, found in named.items() for task in found["examples"])
    assert ["could borrow" in found.description for found in ws.insights("transfer")] == [True, True]
    assert "## Transfers" in Path(ws.layout.insights_md).read_text()
    write(ws, line(400, task_id="new", summary="slow postgres query", strategy="try", task_type="x", status="error"))
    assert ws.advise("new").strategy == "plan"


def test_shuffled_outcomes_give_no_advice(tmp_path):
    quiet = 0
    for seed in range(10):
        workspace = Workspace(tmp_path / str(seed))
        write(workspace, *family_tasks(seed, shuffled=True))
        quiet += not workspace.consolidate()["insights"]
        workspace.close()
    assert quiet >= 9


UNSOLVED = "KeyError: 'orders_total'"


def plant_link(ws, step="pnpm install"):
    """One error comes with a file; in other sessions, that file comes with another error and its fix."""
    rng = random.Random(1)
    for number in range(60):
        session = f"s{number}"
        files = ["README.md", *(f"src/{name}.py" for name in rng.sample("abcdefghij", 3))]
        write(ws, *(file_call(0, "Read", name, session=session) for name in files))
        if number < 12:
            write(ws, file_call(0, "Edit", "db/schema.sql", session=session))
        if number < 6:
            write(ws, shell(1, "node report.js", UNSOLVED, session))
        elif number < 12:
            story = (("node serve.js", "the client is stale"), (step, None), ("node serve.js", None))
            write(ws, *(shell(1, *step, session) for step in story))


def test_an_error_with_no_fix_gets_a_lead_through_a_file_but_not_through_a_hub(ws):
    plant_link(ws)
    assert ws.advise("s0").related == []
    ws.consolidate()
    advice = ws.advise("s0")
    assert [(lead.text, lead.via) for lead in advice.related] == [
        ("pnpm install", ["db/schema.sql"]),
        ("db/schema.sql", []),
    ]
    assert advice.fix is None and "A lead, not a known fix" in advice.message
    assert [found.evidence["via"] for found in ws.insights("connection")] == [["db/schema.sql"]]
    assert leads_after(ws, "new", shell(6, "node x.js", "never seen", "new")) == ["pnpm install"]
    ws.feedback(ws.insights("connection")[0].id, "unhelpful")
    assert "pnpm" not in ws.advise("s0").message


def leads_after(ws, session, failure):
    write(ws, file_call(5, "Edit", "db/schema.sql", session=session), failure)
    return [lead.text for lead in ws.advise(session).related]


def test_a_fix_is_no_lead_for_another_program_a_mistaken_call_a_red_test_or_etiquette(ws):
    plant_link(ws)
    ws.consolidate()
    failures = {
        "a": shell(6, "./other", "never seen", "a"),
        "b": shell(6, "node --fast x.js", "node: unknown option --fast", "b"),
        "c": shell(6, "node --test", "FAILED tests/a.js - AssertionError: 1 == 2", "c"),
        "d": file_call(6, "Edit", "a.py", "File has not been read yet. Read it first.", "d"),
    }
    assert [leads_after(ws, *each) for each in failures.items()] == [[]] * 4


def test_a_fix_that_is_held_back_is_no_lead(ws):
    plant_link(ws, "dropdb orders")
    ws.consolidate()
    assert [lead.kind for lead in ws.advise("s0").related] == ["file"]
    assert ws.insights("connection") == []


@pytest.mark.parametrize("text", [UNSOLVED, "the client is stale"])
def test_feedback_on_the_first_release_s_id_of_either_error_withdraws_the_lead(ws, text):
    plant_link(ws)
    ws.consolidate()
    assert "pnpm install" in ws.advise("s0").message
    ws.feedback(family_of(explain(text).text)[0], "unhelpful")
    assert "pnpm install" not in ws.advise("s0").message


def test_a_better_agent_is_not_taken_for_a_better_strategy(ws):
    rng = random.Random(1)
    for number in range(300):
        strong, summary = number % 2, " ".join(rng.sample(FAMILIES["db" if number % 3 else "ui"].split(), 4))
        status, strategy = "ok" if rng.random() < 0.4 + strong / 2 else "error", strong ^ (rng.random() < 0.2)
        write(ws, line(0, task_id=number, agent=strong, strategy=strategy, status=status, summary=summary))
    assert ws.consolidate()["families"] and ws.insights("transfer") == []


def test_the_same_log_gives_the_same_bytes_and_a_damaged_file_is_harmless(ws):
    plant_link(ws)
    write(ws, *family_tasks(1))
    knowledge, contents = Path(ws.layout.knowledge), set()
    for command, hash_seed in (("consolidate", "1"), ("rebuild", "2")):
        run_json(command, env=os.environ | {"PYTHONHASHSEED": hash_seed})
        contents.add(knowledge.read_bytes())
        knowledge.write_bytes(b'{"vers')
        assert ws.advise("s0").related == []
    assert len(contents) == 1


def test_the_daemon_consolidates_when_the_log_is_quiet(ws):
    Path("ekglog.toml").write_text("consolidate_after_sec = 0.5")
    plant_link(ws)
    control.start(ws.layout)
    try:
        eventually(lambda: published(ws.layout.advice_json).get("tasks", {}).get("s0", {}).get("related"), patience=120)
    finally:
        control.stop(ws.layout)
