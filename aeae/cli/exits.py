"""How a command ends."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from aeae.formats import InputError

USER_FAULT = 2
INTERRUPTED = 130
TERMINATED = 143


@contextmanager
def without_tracebacks(*faults: type[Exception]) -> Iterator[None]:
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
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
