"""How a command ends: on a fault of the user's, or when a signal asks it to."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from aeae.formats import InputError

USER_FAULT = 2
INTERRUPTED = 128 + signal.SIGINT
TERMINATED = 128 + signal.SIGTERM


class Stopped(Exception):
    """The work was asked to stop, and has saved its place."""


@contextmanager
def on_request_to_stop(handle: Callable[[], None]) -> Iterator[None]:
    """Call `handle` on SIGTERM and on Ctrl-C. Only the main thread can, so others do nothing."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGTERM, signal.SIGINT) if in_main_thread else ()
    previous = {number: signal.signal(number, lambda *_: handle()) for number in numbers}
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
    try:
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
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
