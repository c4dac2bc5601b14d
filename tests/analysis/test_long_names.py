"""A name is shown whole, however long it is."""

import itertools

import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from aeae import analysis
from aeae.analysis import Estimate
from aeae.analysis.figures import charts, figures, style
from aeae.analysis.figures.curves import Curve
from aeae.analysis.tables import tables
from tests.files import overconfident
from tests.page.reports import LONG

NAMES = [f"{LONG} {at}" for at in range(3)]
CURVE = Curve.of(range(3), [Estimate(0.5, (0.4, 0.6))] * 3)
PANELS = {name: dict.fromkeys(NAMES, CURVE) for name in NAMES}


def one_of_the_six():
    counts, probs = overconfident(20)
    golds = [analysis.load(counts, dict.fromkeys(NAMES, probs), name=name) for name in NAMES[:2]]
    return figures(golds)["4-kl"]


@pytest.mark.parametrize(
    ("draw", "names"),
    [
        (one_of_the_six, 5),
        (lambda: charts.forest(PANELS, NAMES, None, f"less {LONG}"), 12),
        (lambda: charts.curves(PANELS, LONG, "KL"), 9),
    ],
)
def test_a_figure_holds_each_name_whole_and_clear_of_the_others(draw, names):
    figure = draw()
    with style.styled():
        FigureCanvasAgg(figure).draw()
    texts = list(figure.legends[0].get_texts())
    for ax in figure.axes:
        texts += [ax.title, ax.xaxis.label, *ax.get_yticklabels()]
    whole = [one for one in texts if "".join(LONG.split()) in "".join(one.get_text().split())]
    assert len(whole) == names
    boxes = [one.get_window_extent() for one in whole]
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))


def test_a_caption_names_the_whole_scale():
    labels = [f"{LONG} {at}" for at in range(14)]
    counts, probs = overconfident(20, len(labels))
    gold = analysis.load(counts, {"m": probs}, labels=labels, gold_labels=labels)
    assert any(labels[-1].lower() in table.caption.lower() for table in tables(gold))
