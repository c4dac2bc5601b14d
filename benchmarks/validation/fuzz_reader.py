"""The reader's properties, on many more seeds than the tests try.

python -m benchmarks.validation.fuzz_reader [SEEDS]
"""

import contextlib
import logging
import sys
import tempfile
import traceback
from collections.abc import Callable

import numpy as np

from tests.formats import properties
from tests.formats.forms import FORMS, LAYOUTS


def main(seeds: int) -> None:
    logging.disable(logging.WARNING)
    faults: dict[tuple[str, int | None], str] = {}  # the first one at each line of code
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for seed in range(seeds):
            rng = np.random.default_rng(seed)
            case = seed, str(rng.choice(list(LAYOUTS))), str(rng.choice(list(FORMS)))
            checks: list[tuple[Callable[..., None], tuple[object, ...]]] = [
                (properties.votes_read_back_or_stop, case),
                (properties.damage_gives_a_result_or_our_error, case),
                (properties.any_value_gives_a_result_or_our_error, case[:1]),
                (properties.both_parsers_split_a_table_alike, case[:1]),
            ]
            for check, arguments in checks:
                try:
                    check(*arguments)
                except Exception as error:
                    last = traceback.extract_tb(error.__traceback__)[-1]
                    fault = f"{check.__name__}{arguments}\n{traceback.format_exc(-3)}"
                    faults.setdefault((last.filename, last.lineno), fault)
    print(*faults.values(), f"{seeds:,} seeds, {len(faults)} kinds of fault", sep="\n")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 5000)
