"""Declares what the file of written lessons holds."""

from typing import NamedTuple

from msgspec import Struct

from ekglog.advice.lessons.problems import Cause, Problem

FILE_NAME = "ekglog-lessons.toml"
MOST_BYTES = 200_000
MOST_TEXT_CHARS = 400


class WrittenLesson(Struct, frozen=True, omit_defaults=True):
    """One `[[lesson]]` of the file. The fields are its keys."""

    # An entry that names no id has one made from its `text` and `when`.
    id: str
    # The words for the agent, as one redacted line.
    text: str
    # The first words of the commands that it is about, or "". With `deny`, such a command is to be stopped.
    when: str = ""
    deny: bool = False
    # The clients that are told of it. All are if this is empty.
    agents: tuple[str, ...] = ()
    # It only rewords the learned lesson of this id, and says nothing where that has not been learned.
    only_if_learned: bool = False
    # A shared lesson keeps these of its `Cause`, and the path that was found in place of a missing one, so that
    # a checkout can show it to be untrue.
    problem: str = ""
    subject: str = ""
    owner: str = ""
    word: str = ""
    instead: str = ""
    # With this plain text, it is told when a failing call's output holds it, and not in the brief.
    on_error: str = ""

    @property
    def cause(self) -> Cause:
        """Return what a shared lesson is about. Another release may have shared a problem that this one lacks."""
        problem = next((each for each in Problem if each == self.problem), Problem.WRITTEN)
        return Cause(problem, self.subject, owner=self.owner, word=self.word)

    def says_same_as(self, other: "WrittenLesson") -> bool:
        return (self.text, self.when, self.on_error) == (other.text, other.when, other.on_error)

    def applies_to(self, agent: str | None) -> bool:
        return not agent or not self.agents or agent in self.agents


class WrittenLessons(NamedTuple):
    # The entries that count, in the file's order.
    lessons: list[WrittenLesson]
    # The mistakes in the file, each with its line and its remedy.
    problems: list[str]
