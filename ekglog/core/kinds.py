"""The closed sets of words that describe an event. Each member is its own text, so JSON holds the plain word."""

from enum import StrEnum, auto


class _Word(StrEnum):
    def __repr__(self) -> str:
        return repr(self.value)


class Kind(_Word):
    """What an event reports. The first three are attempts at something, and the rest are ekglog's own."""

    TOOL = auto()
    LLM = auto()
    TASK = auto()
    RESET = auto()
    PROMPT = auto()
    SESSION_END = auto()
    SHOWN = auto()
    FEEDBACK = auto()
    TEMPLATE_USE = auto()


class Status(_Word):
    """How an attempt ended. An event that is no attempt has `NONE`."""

    NONE = ""
    SUCCESS = auto()
    ERROR = auto()
    SUPPRESSED = auto()
    CANCELLED = auto()


class CallKind(_Word):
    """What a tool call does. A command has the first of its steps' kinds in this order, or `SHELL` if it has none."""

    NONE = ""
    CHECK = auto()
    RUN = auto()
    EDIT = auto()
    WEB = auto()
    READ = auto()
    SEARCH = auto()
    INSPECT = auto()
    SHELL = auto()
    WAIT = auto()
    CODE = auto()
    OTHER = auto()


class Category(_Word):
    """What kind of failure an error reports. An event without an error has `NONE`."""

    NONE = ""
    RATE_LIMIT = auto()
    QUOTA = auto()
    AUTH = auto()
    CONTEXT_OVERFLOW = auto()
    OVERLOADED = auto()
    SERVER_ERROR = auto()
    TIMEOUT = auto()
    NETWORK = auto()
    CONTENT_FILTER = auto()
    MODEL_NOT_FOUND = auto()
    BAD_REQUEST = auto()
    NOT_FOUND = auto()
    PERMISSION = auto()
    TEST_FAILURE = auto()
    BUILD_ERROR = auto()
    LINT_ERROR = auto()
    EDIT_MISMATCH = auto()
    USAGE = auto()
    CONFLICT = auto()
    RESOURCE = auto()
    EXCEPTION = auto()
    LOOP = auto()
    UNKNOWN = auto()


class Action(_Word):
    """What advice tells its caller to do next."""

    PROCEED = auto()
    RETRY = auto()
    WAIT = auto()
    SWITCH_PROVIDER = auto()
    SHRINK_CONTEXT = auto()
    CHANGE_APPROACH = auto()
    ESCALATE = auto()
