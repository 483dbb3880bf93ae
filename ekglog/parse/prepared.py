"""The event as trackers see it, once `ekglog.parse.prepare` has worked out what it means."""

from dataclasses import dataclass, field

from ekglog.core.events import Event
from ekglog.core.kinds import CallKind, Category, Kind, Status
from ekglog.parse.calls.call import Call
from ekglog.parse.signatures import Signature

NO_CALL = Call("", CallKind.NONE, "", ("",), "")
NO_SIGNATURE = Signature("", "", Category.NONE, None)
RED_CHECKS = (Category.TEST_FAILURE, Category.LINT_ERROR, Category.BUILD_ERROR)
# These errors are about the surroundings or the way a call was written, and not about the code that it ran.
ENVIRONMENTAL = (
    Category.NOT_FOUND,
    Category.PERMISSION,
    Category.USAGE,
    Category.NETWORK,
    Category.CONFLICT,
    Category.RESOURCE,
    Category.AUTH,
)
# Calling an enum takes ten times as long as looking its member up here.
_KINDS = {kind.value: kind for kind in Kind}
_STATUSES = {status.value: status for status in Status}


@dataclass(slots=True, eq=False)
class PreparedEvent:
    """An event with its time, task, call and signature worked out. All of its text is redacted.

    A text that the event lacks is empty, and a number that it lacks is None. Fields with no comment are the
    `Event` fields of the same name.
    """

    # The event itself, for the fields that few events have.
    written: Event
    # The time, in epoch seconds.
    at: float
    kind: Kind = field(init=False)
    # For a tool call, this is corrected where the exit code misleads.
    status: Status = field(init=False)
    # The task's id, or else the session.
    task: str = field(init=False)
    session: str = field(init=False)
    provider: str = field(init=False)
    model: str = field(init=False)
    tool: str = field(init=False)
    source: str = field(init=False)
    channel: str = field(init=False)
    agent: str = field(init=False)
    log: str = field(init=False)
    errsig: str = field(init=False)
    exit_code: int | None = field(init=False)
    duration_ms: float | None = field(init=False)
    # Without arguments, two calls of one tool cannot be told apart.
    has_args: bool = field(init=False)
    # The event is another host's.
    is_relayed: bool = field(init=False)
    # `at` is the log file's time, because the event has no believable time of its own.
    is_undated: bool = False
    # The event is undated and this is a rebuild, so it may be far older than `at`.
    is_replayed_undated: bool = False
    # The checkout as a name to keep rows under.
    checkout: str = ""
    # The folder that a call's paths are relative to: its checkout, or else the workspace.
    base_folder: str = ""
    # The learner adds this: where an earlier `cd` left the shell.
    shell_folder: str = ""
    # A checksum of the batch's name.
    batch: int | None = None
    # A rule, and no person, cancelled the call. It has a signature and a culprit, as a failure does.
    is_denial: bool = False
    # What a tool event called.
    call: Call = NO_CALL
    # The tool or host that the call depends on, from `service_of`.
    service: str = ""
    # A failed call, cut off after the step that most likely failed.
    culprit: Call = NO_CALL
    # This is the same for exactly the same call.
    fingerprint: int = 0
    # This is the same for the same call with roughly the same result, and 0 if the arguments are unknown.
    result_hash: int = 0
    # The signature of an error, of a suppressed result, or of any event with an `errsig`.
    signature: Signature = NO_SIGNATURE
    # A short text that has the same classic signature as the error.
    classic_source: str = ""
    # The id of the error's text alone, where the signature has another.
    text_id: str = ""

    def __post_init__(self) -> None:
        event = self.written
        self.kind = _KINDS[event["kind"]]
        self.status = _STATUSES.get(event.get("status", ""), _STATUSES[""])
        self.session = event.get("session", "")
        self.task = event.get("task_id") or self.session
        self.provider = event.get("provider", "")
        self.model = event.get("model", "")
        self.tool = event.get("tool", "")
        self.source = event.get("source", "")
        self.channel = event.get("channel", "")
        self.agent = event.get("agent", "")
        self.log = event.get("log", "")
        self.errsig = event.get("errsig", "")
        self.exit_code = event.get("exit_code")
        self.duration_ms = event.get("duration_ms")
        self.has_args = "args" in event
        self.is_relayed = "relayed" in event

    @property
    def is_red_check(self) -> bool:
        """Tell whether the error is a failing test, lint or build, which is the normal course of work."""
        category = self.signature.category
        return category in RED_CHECKS or (self.call.kind == CallKind.CHECK and category not in ENVIRONMENTAL)
