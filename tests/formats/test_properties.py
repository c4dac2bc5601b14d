"""Any votes, in any layout and form, read back the same or stop."""

import numpy as np
import polars
import pytest

from aeae.formats.tables import Column
from tests.formats import properties
from tests.formats.forms import FORMS, LAYOUTS


@pytest.mark.parametrize("layout", LAYOUTS)
def test_votes_read_back_the_same_or_stop(layout):
    need_no_option = [
        properties.votes_read_back_or_stop(seed, layout, form) for seed, form in enumerate(FORMS)
    ]
    if layout == "a column for each label":  # only where every item has as many votes
        assert set(need_no_option) == {True, False}
    else:
        assert set(need_no_option) == {not LAYOUTS[layout]([], [])[1]}


@pytest.mark.parametrize("form", FORMS)
def test_damage_gives_a_result_or_our_own_error(form):
    for seed, layout in enumerate(LAYOUTS):
        properties.damage_gives_a_result_or_our_error(seed, layout, form)


def test_any_value_in_any_field_gives_a_result_or_our_own_error():
    for seed in range(200):
        properties.any_value_gives_a_result_or_our_error(seed)


def test_the_fast_parser_agrees_with_the_standard_one():
    assert set(map(properties.both_parsers_split_a_table_alike, range(80))) == {True, False}


@pytest.mark.parametrize("rows_each", [1, 5])
@pytest.mark.parametrize("ending", [[], ["7"], ["new", "7", "7"]])
@pytest.mark.parametrize("distinct", [3, 1000])
def test_a_large_files_column_is_numbered_as_a_small_ones(distinct, ending, rows_each):
    cells = (np.arange(1000) % distinct).repeat(rows_each).astype(str).tolist() + ending
    found, expected = (Column.of("", own, str) for own in (polars.Series(cells), cells))
    assert found.values == expected.values == list(dict.fromkeys(cells))
    assert found.codes.tolist() == expected.codes.tolist()
    assert found.first_rows.tolist() == list(map(cells.index, found.values))
