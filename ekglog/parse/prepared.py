"""The event as trackers see it, once `ekglog.parse.prepare` has worked out what it means."""

from collections.abc import Sequence

from ekglog.core.events import Event
from ekglog.core.text import safe_log
from ekglog.parse.calls.call import Call
from ekglog.parse.signatures import Signature, id_of

NO_CALL = Call("", "", "", ("",), "")
NO_SIGNATURE = Signature("", "", "", None)
_RED_CHECKS = ("test_failure", "lint_error", "build_error")
# These errors are about the surroundings or the way a call was written, and not about the code that it ran.
ENVIRONMENTAL = ("not_found", "permission", "usage", "network", "conflict", "resource", "auth")


class PreparedEvent:
    """An event with its time, task, call and signature worked out.

    A text that the event lacks is empty, and a number that it lacks is None. Fields with no comment are the
    `Event` fields of the same name. Only `task`, `session`, `provider`, `model`, the calls and the signature have
    been made safe to store.
    """

    __slots__ = (
        *("kind", "status", "at", "is_undated", "is_replayed_undated", "task", "session"),
        *("provider", "model", "tool", "source", "channel", "agent", "checkout", "batch", "log", "errsig"),
        *("exit_code", "duration_ms", "has_args", "call", "culprit", "fingerprint", "result_hash"),
        *(
            "signature",
            "classic_source",
            "text_id",
            "written",
            "is_denial",
            "base_folder",
            "shell_folder",
            "lesson_ids",
            "service",
            "is_relayed",
            "_safe_log",
            "_output_id",
        ),
    )

    def __init__(self, event: Event, at: float) -> None:
        # The event as it was written, for the fields that few events have.
        self.written = event
        self.kind = event["kind"]
        # For a tool call, this is corrected where the exit code misleads.
        self.status = event.get("status", "")
        # The time, in epoch seconds.
        self.at = at
        # `at` is the log file's time, because the event has no believable time of its own.
        self.is_undated = False
        # The event is undated and this is a rebuild, so it may be far older than `at`.
        self.is_replayed_undated = False
        # The event is another host's.
        self.is_relayed = "relayed" in event
        # The task's id, or else the session.
        self.task = ""
        self.session = ""
        self.provider = ""
        self.model = ""
        self.tool = event.get("tool", "")
        self.source = event.get("source", "")
        self.channel = event.get("channel", "")
        self.agent = event.get("agent", "")
        self.checkout = event.get("checkout", "")
        # The folder that a call's paths are relative to: its checkout, or else the workspace.
        self.base_folder = ""
        # The learner adds these: where an earlier `cd` left the shell, and the lessons that the error belongs to.
        self.shell_folder = ""
        self.lesson_ids: Sequence[str] = ()
        # A checksum of the batch's name.
        self.batch: int | None = None
        self.log = event.get("log", "")
        self.errsig = event.get("errsig", "")
        self.exit_code = event.get("exit_code")
        self.duration_ms = event.get("duration_ms")
        # Without arguments, two calls of one tool cannot be told apart.
        self.has_args = "args" in event
        # A rule, and no person, cancelled the call. It has a signature and a culprit, as a failure does.
        self.is_denial = False
        # What a tool event called.
        self.call = NO_CALL
        # The tool or host that the call depends on, from `service_of`.
        self.service = ""
        # A failed call, cut off after the step that most likely failed.
        self.culprit = NO_CALL
        # This is the same for exactly the same call.
        self.fingerprint = 0
        # This is the same for the same call with roughly the same result, and 0 if the arguments are unknown.
        self.result_hash = 0
        # The signature of an error, of a suppressed result, or of any event with an `errsig`.
        self.signature = NO_SIGNATURE
        # A short text that has the same classic signature as the error.
        self.classic_source = ""
        # The id of the error's text alone, where the signature has another.
        self.text_id = ""
        self._safe_log = self._output_id = ""

    @property
    def safe_log(self) -> str:
        """Return the log, redacted and clipped. That is done once, and only for the few events that need it."""
        self._safe_log = self._safe_log or safe_log(self.log)
        return self._safe_log

    @property
    def output_id(self) -> str:
        """Return the id that the log's signature would have, even if the event passed."""
        self._output_id = self._output_id or id_of(self.safe_log)
        return self._output_id

    @property
    def is_red_check(self) -> bool:
        """Tell whether the error is a failing test, lint or build, which is the normal course of work."""
        category = self.signature.category
        return category in _RED_CHECKS or (self.call.kind == "check" and category not in ENVIRONMENTAL)
