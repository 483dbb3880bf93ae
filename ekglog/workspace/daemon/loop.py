"""Catches up and publishes, in a loop. While nothing changes, the daemon reads and writes nothing."""

import logging
import math
import os
import signal
import threading
import time
from contextlib import suppress
from logging.handlers import RotatingFileHandler

import orjson

from ekglog.advice.lessons.written import FILE_NAME
from ekglog.advice.policy.notes import note_paths
from ekglog.core.errors import EkglogError, UnusableFile
from ekglog.core.files import file_size, restrict, stamp
from ekglog.core.system import FileLock, is_locked
from ekglog.core.text import one_line
from ekglog.state.fold.builds import BUILD
from ekglog.state.log.parts import rotated_parts
from ekglog.state.log.rotate import rotate
from ekglog.workspace.daemon.automatic import AUTOMATIC_VARIABLE, LOCK_VARIABLE, is_wanted, run_command
from ekglog.workspace.daemon.control import environment, stop_if_automatic
from ekglog.workspace.daemon.jobs import daemons_job
from ekglog.workspace.daemon.notifier import Notifier
from ekglog.workspace.daemon.upgrade import UpgradeWatch
from ekglog.workspace.daemon.watcher import Watcher
from ekglog.workspace.facade import Workspace
from ekglog.workspace.link.settings import is_linked
from ekglog.workspace.publish.publisher import Publisher
from ekglog.workspace.upkeep.health import daemon_state

_POLL_SEC = 0.5
_SNAPSHOT_SEC = 1.0
_LEAST_PAUSE_SEC = 0.005
_GRACE_SEC = 3.0
_REMOVAL_SEC = 0.3
_LOCK_WAIT_SEC = 10.0
_NIGHTLY_SEC = 12 * 3600
_RETENTION_SEC = 3600
# Retention paces its own erasures, so a run that a busy machine has slowed need not put off the next for minutes.
_RETENTION_REST_SEC = 20.0
_RELAY_REST_SEC = 1.0
_HOOKS_REST_SEC = 5.0
_LOG_BYTES = 256_000
# A daemon that a hook started ends when the log has been quiet for this long.
_IDLE_SEC = 15 * 60
# With more than this left to fold, hooks do not wait for the store.
_BACKLOG_BYTES = 1 << 20
_HOOK_SERVER = "ekglog.workspace.daemon.hook_server"

log = logging.getLogger("ekglog")


class _Stopped(BaseException):
    pass


class Daemon:
    def __init__(self, workspace: Workspace, *, quiet: bool = False, notify: str | None = None) -> None:
        self._command = [*run_command(workspace.layout), *(["--quiet"] if quiet else [])]
        self._upgrade = UpgradeWatch()
        self._engine = workspace.engine
        self._layout = workspace.layout
        self._publisher = Publisher(workspace.engine)
        self._wake = threading.Event()
        self._notifier = None if notify is None else Notifier(self._engine, notify, self._wake)
        self._watcher = Watcher(self._layout.memory, self._wake)
        self._lock = FileLock(self._layout.daemon_lock, self._layout.file_mode())
        self._backlog_lock = FileLock(self._layout.backlog_lock, self._layout.file_mode())
        self._is_automatic = bool(os.environ.get(AUTOMATIC_VARIABLE))
        self._log_file = RotatingFileHandler(self._layout.daemon_log, maxBytes=_LOG_BYTES, backupCount=1, delay=True)
        self._insights = daemons_job("insights", self._layout.root)
        self._consolidation = daemons_job("consolidate", self._layout.root)
        self._retention = daemons_job("retention", self._layout.root, _RETENTION_REST_SEC)
        self._relay = daemons_job("relay", self._layout.root, _RELAY_REST_SEC)
        self._hook_server = daemons_job("hooks", self._layout.root, _HOOKS_REST_SEC, _HOOK_SERVER)
        self._jobs = (self._hook_server, self._insights, self._consolidation, self._retention, self._relay)
        self._stopping = False
        self._error: str | None = None
        # What the last pass saw or wrote. Each is kept to tell whether it has changed.
        self._folded: object = None
        self._inputs: object = None
        self._record: object = None
        self._mode: int | None = None
        self._parts: set[str] = set()
        self._present: list[str] = []
        self._log_size = math.inf
        self._last_change = time.monotonic()
        self._advice_due = math.inf
        self._snapshot_stale, self._snapshot_written = False, -math.inf

    def run(self) -> None:
        """Run until SIGTERM or Ctrl-C, or until the workspace is deleted. An upgrade restarts it, with the same pid."""
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._ask_to_stop)
        self._log_file.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
        log.addHandler(self._log_file)
        log.setLevel(logging.INFO)
        try:
            if inherited := os.environ.pop(LOCK_VARIABLE, ""):
                self._lock.inherit(int(inherited))
                if self._is_automatic and not self._lock.is_intact():
                    return
            else:
                stop_if_automatic(self._layout)
            if not self._take_lock():
                pid = daemon_state(self._layout).pid
                raise EkglogError(f"a daemon is already running here (pid {pid}); `ekglog daemon stop` ends it")
            log.info("watching %s (pid %d)", self._layout.log, os.getpid())
            with suppress(_Stopped):
                while not self._is_spare():
                    self._wake.clear()
                    self._attempt_pass()
                    if self._upgrade.is_ready() and self._lock.is_intact():
                        self._restart()
                    time.sleep(_LEAST_PAUSE_SEC)
                    self._wake.wait(_POLL_SEC)
            log.info("stopped")
        except OSError as error:
            raise UnusableFile("start the daemon", error) from error
        finally:
            self._wind_down()
            self._lock.release()

    def _is_spare(self) -> bool:
        """Tell whether a hook started this daemon, and it is idle or no longer wanted."""
        is_busy = any(job.is_running for job in (self._insights, self._consolidation, self._retention))
        is_idle = time.monotonic() - self._last_change > _IDLE_SEC and not is_busy
        return self._is_automatic and (is_idle or not is_wanted(self._engine.settings))

    def _wind_down(self) -> None:
        for job in self._jobs:
            job.cancel()
        self._watcher.stop()
        if self._notifier:
            self._notifier.close()
        self._engine.close()

    def _restart(self) -> None:
        log.info("another version has been installed; restarting")
        self._wind_down()
        # From here a signal ends the process at once, since a handler's work would be lost in the `exec`.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if not self._stopping:
            variables = environment(self._notifier.url if self._notifier else None)
            os.execve(self._command[0], self._command, {**variables, LOCK_VARIABLE: str(self._lock.bequeath())})

    def _ask_to_stop(self, *_: object) -> None:
        self._stopping = True
        # From another thread, because the interrupted one may be holding the event's own lock.
        threading.Thread(target=self._wake.set).start()

    def _check_stop(self) -> None:
        """Stop if asked to, or if the workspace is gone. Deleting `memory/` opts out of a daemon that a hook began."""
        has_opted_out = self._is_automatic and not self._lock.is_intact()
        if self._stopping or has_opted_out or not os.path.isdir(self._layout.root):
            raise _Stopped

    def _between_batches(self, *_: int) -> None:
        self._check_stop()
        self._hook_server.keep_running(may_start=not self._upgrade.is_installing())

    def _note_backlog(self, done: float, total: float) -> None:
        self._between_batches()
        if total - done > _BACKLOG_BYTES and not self._backlog_lock.is_intact():
            self._backlog_lock.acquire(0)

    def _take_lock(self) -> bool:
        self._layout.create()
        self._match_log_permissions()
        if not self._lock.is_intact():
            self._lock.release()
            # Whoever asks whether a daemon runs holds the lock for an instant, which a loaded machine can stretch.
            give_up = time.monotonic() + _LOCK_WAIT_SEC
            while not self._lock.acquire(0.3):
                if is_locked(self._lock.path) or time.monotonic() > give_up:
                    return False
        # The folder may be a new one, and the next message opens the file again.
        self._log_file.close()
        self._watcher.keep_watching()
        self._record = None
        self._write_lock_record()
        return True

    def _match_log_permissions(self) -> None:
        """When the log is made more private, so are the files that were derived from it."""
        layout, mode = self._layout, self._layout.file_mode()
        if mode != self._mode:
            os.umask(os.umask(0o077) | 0o066 & ~mode)
            restrict([layout.snapshot, *map(layout.own, os.listdir(layout.derived))], mode)
            self._mode = mode

    def _write_lock_record(self) -> None:
        record = {"pid": os.getpid(), "automatic": self._is_automatic, "build": BUILD, "error": self._error}
        record |= {"notifies": bool(self._notifier), "notify_error": self._notifier.error if self._notifier else None}
        if record != self._record and self._lock.is_intact():
            # In place and at a fixed size: the lock belongs to this inode, and a full disk has no new block to give.
            with open(self._layout.daemon_lock, "r+b") as file:
                file.write(orjson.dumps(record).ljust(2048))
            self._record = record

    def _attempt_pass(self) -> None:
        try:
            self._wait_out_removal()
            self._run_pass()
            self._present = list(filter(os.path.exists, (self._layout.log, self._layout.store, *self._published())))
            error = next((job.error for job in self._jobs if job.error), None)
        except Exception as fault:
            error = one_line(str(fault) if isinstance(fault, EkglogError) else repr(fault), 400)
            self._inputs = None
            if error != self._error:
                log.error("%s", error, exc_info=not isinstance(fault, EkglogError | OSError))
        finally:
            self._backlog_lock.release()
        if self._error and not error:
            log.info("recovered")
        self._error = error
        with suppress(OSError):
            self._write_lock_record()

    def _wait_out_removal(self) -> None:
        """Give `rm -r memory && mkdir memory` its time. It fails if anything is made again behind its back."""
        if not all(map(os.path.exists, self._present)):
            self._present = []
            time.sleep(_REMOVAL_SEC)
        give_up = time.monotonic() + _GRACE_SEC
        while not os.path.isdir(self._layout.memory) and time.monotonic() < give_up:
            self._check_stop()
            time.sleep(_REMOVAL_SEC)
        self._check_stop()

    def _run_pass(self) -> None:
        if not self._lock.is_intact() and not self._take_lock():
            log.info("another daemon has taken over")
            raise _Stopped
        self._watcher.keep_watching()
        if not os.path.exists(self._layout.store):
            self._engine.close()
        self._match_log_permissions()
        inputs = self._read_inputs()
        is_missing = not all(map(os.path.exists, self._published()))
        if inputs != self._inputs or is_missing or time.time() >= self._advice_due:
            self._snapshot_stale = True
            self._insights.wanted |= inputs != self._inputs
            self._advice_due = self._publisher.publish_advice() or math.inf
            self._inputs = inputs
        if self._snapshot_stale and time.monotonic() - self._snapshot_written >= _SNAPSHOT_SEC:
            self._publisher.publish_snapshot()
            self._snapshot_stale, self._snapshot_written = False, time.monotonic()
        if limit := self._engine.settings.rotate_at_mb:
            rotate(self._layout, math.ceil(limit * 1e6))
        # A job runs the code on disk, which may be half installed.
        if not self._upgrade.is_installing():
            self._poll_jobs()
        if self._notifier:
            self._notifier.poll(self._between_batches)
        if self._engine.lags:
            self._engine.read(lambda _: None, progress=self._between_batches, must_store=True, slow_sec=_POLL_SEC)
            self._wake.set()

    def _poll_jobs(self) -> None:
        # A relay ends by itself when the link is removed.
        linked = is_linked(self._layout)
        self._relay.keep_running(may_start=linked)
        if not linked:
            self._relay.error = None
        has_insights = os.path.exists(self._layout.insights_json) and os.path.exists(self._layout.insights_md)
        self._insights.wanted |= not has_insights and not self._insights.is_running
        self._insights.poll()
        now, settings = time.monotonic(), self._engine.settings
        quiet = now - self._last_change >= settings.consolidate_after_sec
        self._consolidation.poll(may_start=quiet or now - self._consolidation.started >= _NIGHTLY_SEC)
        if retains := bool(settings.keep_days or settings.compress_parts):
            # A new part is a rotation, whoever made it.
            parts = {path.removesuffix(".gz") for path in rotated_parts(self._layout.log)}
            self._retention.wanted |= bool(parts - self._parts) or now - self._retention.started >= _RETENTION_SEC
            self._parts = parts
        else:
            self._retention.error = None
        self._retention.poll(may_start=retains)

    def _published(self) -> tuple[str, ...]:
        advice = self._layout.advice_json, self._layout.advice_md
        return (*advice, self._layout.snapshot) if self._engine.settings.write_snapshot else advice

    def _read_inputs(self) -> object:
        """Catch up, and return all that the published files depend on, but for the passing of time."""
        engine, size = self._engine, file_size(self._layout.log)
        self._note_backlog(self._log_size, size)
        self._log_size = size
        state = engine.read(lambda store: store.progress, progress=self._note_backlog, must_store=True, slow_sec=0)
        self._backlog_lock.release()
        if state != self._folded:
            self._folded, self._last_change, self._consolidation.wanted = state, time.monotonic(), True
        written = os.path.join(self._layout.root, FILE_NAME)
        others = (*note_paths(self._layout, time.time()), self._layout.knowledge, written)
        # Setting the clock can bring a wait back.
        clock_offset = round(time.time() - time.monotonic())
        return state, engine.settings, [(path, stamp(path)) for path in others], clock_offset
