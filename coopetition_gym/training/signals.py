"""Lets Ctrl-C, SIGTERM and SIGHUP end training at a checkpoint, and keeps a dead terminal from ending it at all."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from typing import Any, TextIO, cast

STOP_SIGNALS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]


@dataclass
class StopRequest:
    """Turns a signal into `KeyboardInterrupt`: at once, or after the next checkpoint if one can be expected."""

    can_wait: bool = False
    pending: bool = False

    def handle(self, number: int, _frame: Any) -> None:
        is_impatient = self.pending and number == signal.SIGINT  # A closing terminal may send SIGHUP twice.
        self.pending = True
        if is_impatient or not self.can_wait:
            raise KeyboardInterrupt
        if number == signal.SIGINT:
            with suppress(OSError):  # A handler may not use print, as it may have interrupted one.
                os.write(2, b"\nStopping after a checkpoint. Press Ctrl-C again to stop at once.\n")

    def raise_if_pending(self) -> None:
        if self.pending:
            raise KeyboardInterrupt

    @contextmanager
    def guard(self) -> Iterator[None]:
        """Within the block this handles the signals, and printing to a closed terminal or a full disk does nothing.

        A signal that is ignored, as under `nohup`, or that has the caller's own handler, is left as it is.
        """
        output, errors = (stream and cast(TextIO, ForgivingStream(stream)) for stream in (sys.stdout, sys.stderr))
        usual = {}
        if threading.current_thread() is threading.main_thread():
            for number in STOP_SIGNALS:
                if signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
                    usual[number] = signal.signal(number, self.handle)
        try:
            with redirect_stdout(output), redirect_stderr(errors):
                yield
        finally:
            for number, previous in usual.items():
                signal.signal(number, previous)


class ForgivingStream:
    """A stream that discards its output from the moment that a write fails."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with self._discarding_on_failure():
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._discarding_on_failure():
            self._stream.flush()

    @contextmanager
    def _discarding_on_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError:
            # Python would otherwise fail once more as it exits, when it flushes what is left in the buffer.
            with suppress(OSError), open(os.devnull, "wb") as nowhere:  # noqa: PTH123
                os.dup2(nowhere.fileno(), self._stream.fileno())
