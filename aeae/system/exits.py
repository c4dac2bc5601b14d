"""How a command ends: on a fault of the user's, or when a signal asks it to."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from aeae.system.errors import InputError

USER_FAULT = 2
INTERRUPTED = 128 + signal.SIGINT
TERMINATED = 128 + signal.SIGTERM

_ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
"""Windows has no SIGHUP."""


class Stopped(Exception):
    """The work was asked to stop, and has saved its place."""


class _Signalled(BaseException):
    """What KeyboardInterrupt is to Ctrl-C: on its way up, temporary files are removed."""

    def __init__(self, number: int) -> None:
        self.number = number


def _unwind(number: int) -> None:
    raise _Signalled(number)


def on_request_to_stop(handle: Callable[[], None]) -> AbstractContextManager[None]:
    """Call `handle` on SIGTERM and on Ctrl-C."""
    return _handling([signal.SIGTERM, signal.SIGINT], lambda _: handle())


@contextmanager
def _handling(numbers: list[signal.Signals], handle: Callable[[int], None]) -> Iterator[None]:
    """Only the main thread can handle signals, so in others this does nothing."""
    if threading.current_thread() is not threading.main_thread():
        numbers = []
    previous = {number: signal.signal(number, lambda got, _: handle(got)) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


@contextmanager
def without_tracebacks(
    *faults: type[Exception], to_go_on: str = "the same command"
) -> Iterator[None]:
    """A fault of the user's is one message and exit status 2."""
    users_faults: tuple[type[Exception], ...] = (InputError, OSError, *faults)
    # nohup has SIGHUP ignored, and so it stays.
    fatal = [number for number in _ENDINGS if signal.getsignal(number) == signal.SIG_DFL]
    try:
        with _handling(fatal, _unwind):
            yield
    except BrokenPipeError:  # as in `aeae score ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except users_faults as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(USER_FAULT)
    except Stopped:
        print(f"Stopped. To go on, run {to_go_on}.", file=sys.stderr)
        sys.exit(TERMINATED)
    except _Signalled as ended:
        with suppress(OSError):  # the terminal may be gone
            print(signal.strsignal(ended.number), file=sys.stderr)
        sys.exit(128 + ended.number)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
