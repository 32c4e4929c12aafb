"""Limits the CPU time that one mail may take in one stage, so that no mail holds up those behind it.

A timer's signal raises an exception in the work, which reaches Python code and regular expressions alike. Compiled
code that never looks at signals can be stopped only with its process: see `end_process_on_hang`.

CPU time, unlike the clock's, does not run out on a busy machine or in a frozen process. Python handles signals in the
main thread alone, so work in any other has no limit.
"""

import atexit
import os
import signal
import threading
from collections.abc import Callable
from time import thread_time

from ..models.errors import Abandoned, where
from ..models.guard import Argument, Result

# A usual mail takes under a millisecond, and the largest that the size limits admit takes a few seconds.
SECONDS = 10.0
TICK_SECONDS = 0.5
HANG_FACTOR = 3  # times SECONDS, without a single tick being handled


class _Interrupt(BaseException):
    """Not an Exception, which the work might catch and carry on."""


class Watchdog:
    """A `Guard`. A process has one, as it has one timer."""

    def __init__(self) -> None:
        self._main = threading.main_thread().ident
        self._job = self._jobs = self._job_at_tick = 0  # numbers; 0 while there is none
        self._first_tick = 0.0
        self._ticking = self._ends_process = False

    def __call__(self, origin: str, work: Callable[[Argument], Result], argument: Argument, /) -> Result:
        if self._job or threading.get_ident() != self._main:
            return work(argument)
        try:
            try:
                self._job = self._jobs = self._jobs + 1
                if not self._ticking:
                    self._start()
                return work(argument)
            finally:
                self._job = 0
        except _Interrupt as interrupt:
            self._job = 0
            place = where(interrupt, skip=1)
            raise Abandoned(f"given up after {SECONDS:g} s of work on it, at {place}") from None

    def end_process_on_hang(self) -> None:
        """Have the system end this process when work ignores the signal. For processes that are started again."""
        self._ends_process = True

    def stop(self) -> None:
        """Stop the timer until the next work."""
        if self._ticking:
            self._set_timers(0)

    def _start(self) -> None:
        if signal.getsignal(signal.SIGPROF) in (signal.SIG_DFL, self._tick):  # else it is a profiler's
            signal.signal(signal.SIGPROF, self._tick)
            self._set_timers(TICK_SECONDS)

    def _set_timers(self, seconds: float) -> None:
        self._ticking = bool(seconds)
        signal.setitimer(signal.ITIMER_PROF, seconds)
        if self._ends_process:  # nothing handles this timer's signal
            signal.setitimer(signal.ITIMER_VIRTUAL, seconds and HANG_FACTOR * SECONDS)

    def _tick(self, *_: object) -> None:
        """The timer runs only while there is work, and costs no system call for each mail."""
        self._set_timers(TICK_SECONDS if self._job else 0)
        if self._job != self._job_at_tick:
            self._job_at_tick, self._first_tick = self._job, thread_time()
        elif self._job and thread_time() - self._first_tick >= SECONDS:
            raise _Interrupt

    def _after_fork(self) -> None:
        self._main, self._job, self._ticking = threading.get_ident(), 0, False


watchdog = Watchdog()
atexit.register(watchdog.stop)  # Python drops its handlers before it exits, and the signal would then be fatal
os.register_at_fork(after_in_child=watchdog._after_fork)
