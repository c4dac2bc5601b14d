"""Scoring and calibrating multiple choice. A choice that an item lacks takes no part."""

from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

import aeae as api
from tests.choices.items import by_choice, gold, items, numbered, only, pred, shuffled
from tests.commands import aeae, score
from tests.files import jsonl, load, rows, write

ITEMS = items()
OF_THE_WHOLE = {"macro_f1", "kappa", "wasserstein", "ece", "kl_removable", "kl_residual"}


def scored(gold_file, pred_file):
    found = aeae("score", gold_file, pred_file, "--json").json()
    return {
        (row, key): own["mean"]
        for row, scores in {"model": found, **found["references"]}.items()
        for key, own in scores["metrics"].items()
    }


def best_temperature(found):
    """And the mean KL at it, item by item with no arrays of one width."""

    def loss(temperature):
        total = 0
        for item in found:
            p = np.array(list(item["votes"].values())) / 20
            logs = log_softmax(np.log(list(item["label_probs"].values())) / temperature)
            total += p[p > 0] @ (np.log(p[p > 0]) - logs[p > 0])
        return total / len(found)

    best = minimize_scalar(loss, bounds=(0.1, 200), options={"xatol": 1e-8})
    return best.x, best.fun


def test_scores_are_the_mean_of_those_of_ordinary_sets_of_each_size():
    whole = scored(gold(ITEMS), pred(ITEMS))
    parts = [
        scored(jsonl("part.jsonl", only(ITEMS[at::3], "votes")), pred(ITEMS[at::3], "own.jsonl"))
        for at in range(3)
    ]
    for (row, key), value in whole.items():
        if key in ("macro_f1", "kappa", "wasserstein"):
            assert value is None
        elif value is not None and key not in OF_THE_WHOLE and row != "prior":
            slack = 0.03 if row in ("floor", "if_right") else 1e-9  # these are drawn
            assert value == pytest.approx(np.mean([own[row, key] for own in parts]), abs=slack)
    assert whole["prior", "kl"] == whole["uniform", "kl"]
    assert whole["uniform", "perplexity"] == pytest.approx(3)


def test_no_number_depends_on_the_order_of_the_choices():
    moved = shuffled(ITEMS)
    before, after = scored(gold(ITEMS), pred(ITEMS)), scored(gold(moved), pred(moved))
    assert before == pytest.approx(after, abs=1e-9)


def test_a_high_temperature_gives_nothing_to_a_choice_that_is_not_there():
    rng = np.random.default_rng(0)
    guessing = [
        item | {"label_probs": numbered(rng.dirichlet(np.full(len(item["choices"]), 0.5)))}
        for item in ITEMS
    ]
    temperature, kl = best_temperature(guessing)
    assert temperature > 10
    assert scored(gold(guessing), pred(guessing))["model", "kl_residual"] == pytest.approx(kl)
    flags = ["--gold", "gold.jsonl", "--method", "temperature", "--coverage", 0.999]
    done = aeae("calibrate", "pred.jsonl", "-o", "out.jsonl", *flags, "--save", "t.json").ok()
    assert "probability of 0" not in done.err
    assert load("t.json")["temperature"] == pytest.approx(temperature, rel=1e-4)
    for item, row in zip(ITEMS, rows("out.jsonl"), strict=True):
        assert row["label_probs"].keys() == item["votes"].keys() == set(row["label_set"])
        assert sum(row["label_probs"].values()) == pytest.approx(1)


def test_a_saved_temperature_suits_any_number_of_choices():
    wider = items(12, (5, 2), seed=3)
    flags = ["--gold", gold(ITEMS), "--method", "temperature", "--save", "t.json"]
    aeae("calibrate", pred(ITEMS + wider), "-o", "both.jsonl", *flags).ok()
    aeae("calibrate", pred(wider), "-o", "out.jsonl", "--load", "t.json").ok()
    temperature, _ = best_temperature(ITEMS)
    for file in ("both.jsonl", "out.jsonl"):
        for item, row in zip(wider, rows(file)[-12:], strict=True):
            logs = log_softmax(np.log(list(item["label_probs"].values())) / temperature)
            assert row["label_probs"] == pytest.approx(numbered(np.exp(logs)), abs=1e-5)


def test_a_stack_weighs_its_members_and_no_position():
    noise = [
        item | {"label_probs": other["label_probs"]}
        for item, other in zip(ITEMS, items(seed=5), strict=True)
    ]
    found = []
    for good, bad in [(ITEMS, noise), (shuffled(ITEMS), shuffled(noise))]:
        flags = ["--gold", gold(good), "-o", "out.jsonl", "--save", "stack.json"]
        aeae("ensemble", pred(good), pred(bad, "bad.jsonl"), *flags).ok()
        found.append(by_choice(good, "out.jsonl"))
    assert found[0] == pytest.approx(found[1], abs=1e-6)
    first, second = load("stack.json")["weights"][0][::4]
    assert first == pytest.approx(1 / best_temperature(ITEMS)[0], abs=0.03) and abs(second) < 0.03


@pytest.mark.parametrize("method", ["dirichlet", "matrix", "annotator"])
def test_a_calibrator_that_would_favour_a_position_is_refused(method):
    flags = ["--gold", gold(ITEMS), "--method", method]
    aeae("calibrate", pred(ITEMS), "-o", "out.jsonl", *flags).refused("favour a position")


def test_so_is_one_that_was_fitted_to_numbered_labels():
    pairs = items(60, (2,))
    flags = ["--gold", jsonl("plain.jsonl", only(pairs, "votes")), "--method", "dirichlet"]
    aeae("calibrate", pred(pairs), "-o", "out.jsonl", *flags, "--save", "d.json").ok()
    marked = jsonl("marked.jsonl", only(pairs, "choices", "label_probs"))
    aeae("calibrate", marked, "-o", "out.jsonl", "--load", "d.json").refused("favour a position")
    aeae("calibrate", marked, "-o", "out.jsonl", *flags).refused("favour a position")


@pytest.mark.parametrize(
    ("said", "flags"),
    [("BCB", []), ("bcb", ["--labels", "a,b,c,d"]), ("121", ["--labels", "0,1,2,3"])],
)
def test_answers_that_show_no_choices_may_be_letters_or_count_from_0(said, flags):
    right = [own | {"label": "BCB"[at]} for at, own in enumerate(items(3, (4,)))]
    files = jsonl("gold.jsonl", only(right, "text", "choices", "label")), "said.csv"
    write("said.csv", "id,prediction\n" + "".join(f"q0-{at},{said[at]}\n" for at in range(3)))
    assert score(*files, *flags)["plurality_accuracy"] == 1
    if said.isdecimal():
        aeae("score", *files).refused("--labels 0,1,2,3 or --labels 1,2,3,4")
        assert score(*files, "--labels", "1,2,3,4")["plurality_accuracy"] == 0


def test_the_names_of_positions_apply_once_and_to_every_answer():
    found = items(30, (4,))
    right = score(gold(found), pred(found))
    probs = [list(own["label_probs"].values()) for own in found]

    def file(make):
        each = zip(found, probs, strict=True)
        return jsonl("own.jsonl", [{"uid": own["uid"]} | make(q) for own, q in each])

    backwards = file(lambda q: {"probs": q[::-1]})
    assert score("gold.jsonl", backwards, "--labels", "4,3,2,1") == pytest.approx(right)
    from_1 = file(lambda q: {"label": int(np.argmax(q)) + 1})
    aeae("score", "gold.jsonl", from_1, "--labels", "0,1,2,3").refused("4 is not among 0, 1, 2, 3")
    from_0 = file(lambda q: {"label": int(np.argmax(q))})
    mapped = score("gold.jsonl", from_0, "--labels", "0,1,2,3", "--map", "unsure=")
    assert mapped["plurality_accuracy"] == pytest.approx(right["plurality_accuracy"])
    letters = file(lambda q: {"probs": dict(zip("ABCD", q, strict=True))})
    for name, own in {"letters": letters, "numbers": "pred.jsonl"}.items():
        flags = "--gold", "gold.jsonl", "--method", "temperature"
        aeae("calibrate", own, *flags, "-o", f"{name}.jsonl").ok()
    expected = score("gold.jsonl", "numbers.jsonl")
    assert score("gold.jsonl", "letters.jsonl") == pytest.approx(expected)


def test_a_letter_that_is_a_choice_is_no_position():
    vitamins = [["B", "A"], ["A", "K", "B"]]
    asked = [{"text": "?", "choices": own, "label": "B"} for own in vitamins]
    files = jsonl("gold.jsonl", asked), write("said.csv", "id,prediction\n1,B\n2,B\n")
    aeae("score", *files).refused("labels differ")


def test_a_judge_may_answer_in_letters_or_from_0():
    rng, found = np.random.default_rng(0), items(40, (4,))
    said = rng.integers(4, size=40)
    votes = np.where(rng.random((3, 40)) < 0.7, said, rng.integers(4, size=(3, 40))).T + 1
    people = [
        own | {"annotations": dict(zip(("ann", "bo", "cy"), row, strict=True))}
        for own, row in zip(only(found, "text", "choices"), votes.tolist(), strict=True)
    ]

    def verdict(names, *flags):
        lines = "".join(f"q0-{at},{names[own]}\n" for at, own in enumerate(said))
        files = jsonl("gold.jsonl", people), write("m.csv", f"id,prediction\n{lines}")
        return aeae("judge", *files, "--json", *flags).json()["judges"]

    assert verdict("1234") == verdict("ABCD") == verdict("0123", "--labels", "0,1,2,3")
    assert verdict("1234") != verdict("2341")
    lines = "".join(f"q0-{at},m,{own}\n" for at, own in enumerate(said))
    judges = "--judges", write("judges.csv", f"id,annotator,label\n{lines}"), "--labels", "0,1,2,3"
    assert aeae("judge", "gold.jsonl", *judges, "--json").json()["judges"] == verdict("1234")


def test_predictions_for_other_choices_are_refused():
    moved = jsonl("moved.jsonl", only(shuffled(ITEMS), "text", "choices", "label_probs"))
    aeae("score", gold(ITEMS), moved).refused("different orders")
    plain = [own | {"prediction": "1"} for own in only(shuffled(ITEMS), "text", "choices")]
    aeae("score", "gold.jsonl", jsonl("plain.jsonl", plain)).refused("different orders")
    same = jsonl("same.jsonl", only(ITEMS, "text", "choices", "label_probs"))
    aeae("ensemble", same, moved, "-o", "out.jsonl").refused("different orders")
    for probs in ([0.5, 0.3, 0.2], [0.1, 0.2, 0.3, 0.4]):
        alike = [item | {"label_probs": numbered(probs)} for item in ITEMS]
        aeae("score", "gold.jsonl", pred(alike)).refused("has 2 choices")
    aeae("score", jsonl("bare.jsonl", only(ITEMS, "votes")), pred(ITEMS)).refused("`choices`")


@pytest.mark.parametrize(
    "spell",
    [
        lambda item, probs: {"probs": probs},
        lambda item, probs: {"probs": dict(zip("ABCD", probs, strict=False))},
        lambda item, probs: {"probs": dict(enumerate(probs))},
        lambda item, probs: {"probs": dict(zip(item["choices"], probs, strict=True))},
        lambda item, probs: {"prediction": "ABCD"[np.argmax(probs)]},
        lambda item, probs: {"prediction": item["choices"][np.argmax(probs)]},
    ],
)
def test_rows_that_hold_their_choices_may_name_them_in_any_way_and_are_checked(spell):
    def file(found):
        spelt = [spell(item, list(item["label_probs"].values())) for item in found]
        return jsonl("own.jsonl", map(dict.__or__, only(found, "text", "choices"), spelt))

    expected = api.score(gold(ITEMS[:24]), pred(ITEMS[:24])).metrics["expected_accuracy"].mean
    found = api.score("gold.jsonl", file(ITEMS[:24])).metrics["expected_accuracy"].mean
    assert found == pytest.approx(expected)
    aeae("score", "gold.jsonl", file(shuffled(ITEMS[:24]))).refused("different orders")


def test_rows_that_are_filled_up_with_zeros_keep_them_under_a_temperature():
    def filled(item):
        return item | {"label_probs": numbered([0] * 6) | item["label_probs"]}

    flags = ["--gold", gold(ITEMS), "--method", "temperature", "--save", "t.json"]
    aeae("calibrate", pred(ITEMS), "-o", "out.jsonl", *flags).ok()
    others = items(12, seed=3)
    for name, found in {"short": others, "full": map(filled, others)}.items():
        aeae("calibrate", pred(found), "-o", f"{name}.jsonl", "--load", "t.json").ok()
    assert by_choice(others, "full.jsonl") == pytest.approx(by_choice(others, "short.jsonl"))
    assert api.score(gold(others), "pred.jsonl").items == 12


def test_filled_up_rows_with_no_gold_item_keep_their_zeros_too():
    others = items(12, seed=3)
    full = [own | {"label_probs": numbered([0] * 4) | own["label_probs"]} for own in ITEMS + others]
    flags = ["--gold", gold(ITEMS), "--method", "temperature"]
    aeae("calibrate", pred(ITEMS + others), "-o", "short.jsonl", *flags).ok()
    aeae("calibrate", pred(full), "-o", "full.jsonl", *flags).ok()
    assert by_choice(ITEMS + others, "full.jsonl") == by_choice(ITEMS + others, "short.jsonl")


def test_a_member_may_fill_up_its_rows():
    full = [own | {"label_probs": numbered([0] * 6) | own["label_probs"]} for own in ITEMS]
    wide = jsonl("wide.jsonl", only(full, "choices", "label_probs"))
    aeae("ensemble", pred(ITEMS), wide, "-o", "out.jsonl").ok()
    assert by_choice(ITEMS, "out.jsonl") == pytest.approx(by_choice(ITEMS, "pred.jsonl"))


def test_an_aggregate_of_several_models_is_the_same_in_any_order_of_the_choices():
    good = items(60, (3,))
    pairs = zip(good, items(60, (3,), seed=5), strict=True)
    bad = [item | {"label_probs": other["label_probs"]} for item, other in pairs]
    found = []
    for first, second in [(good, bad), (shuffled(good), shuffled(bad))]:
        api.aggregate(gold(first), pred=[pred(first), pred(second, "b.jsonl")], output="out.jsonl")
        found.append(by_choice(first, "out.jsonl"))
    alone = api.aggregate(gold(good), pred=pred(good))
    assert found[0] == pytest.approx(found[1], abs=1e-6)
    assert list(found[0].values()) == pytest.approx(alone.probs.ravel(), abs=0.02)


def test_a_rating_that_a_row_lacks_is_not_taken_for_a_missing_choice():
    rated = items(30, (3,))
    flags = ["--gold", jsonl("rated.jsonl", only(rated, "votes")), "--method", "temperature"]
    aeae("calibrate", pred(rated), "-o", "out.jsonl", *flags, "--save", "t.json").ok()
    short = pred([rated[0] | {"label_probs": numbered([0.5, 0.5])}, *rated[1:]], "short.jsonl")
    aeae("calibrate", short, "-o", "out.jsonl", "--load", "t.json").refused("lacks the label 3")
    aeae("ensemble", short, "pred.jsonl", "-o", "out.jsonl").refused("different labels")


def test_judges_must_have_seen_the_golds_order_and_the_truth_is_not_sought_by_position():
    def answers(found, names, name):
        each = only(found, "text", "choices")
        rows = [
            own | {"annotator": who, "label": min(own["choices"])} for own in each for who in names
        ]
        return jsonl(name, rows)

    people = answers(ITEMS[::3], "abc", "people.jsonl")
    models = answers(shuffled(ITEMS[::3]), "m", "models.jsonl")
    aeae("judge", people, "--judges", models).refused("different orders")
    aeae("aggregate", people, "-o", "out.jsonl", "--target", "truth").refused("--target shares")


def test_a_frame_or_an_array_has_zeros_for_the_choices_that_are_not_there():
    expected = pytest.approx(api.score(gold(ITEMS), pred(ITEMS)).metrics["kl_residual"].mean)
    frame = api.read_predictions("pred.jsonl").to_frame()
    assert api.score("gold.jsonl", frame).metrics["kl_residual"].mean == expected
    scores = api.score("gold.jsonl", frame.to_numpy(), labels="1,2,3,4")
    assert scores.metrics["kl_residual"].mean == expected


def test_the_report_holds_each_items_choices():
    aeae("report", "--gold", gold(ITEMS), f"mine={pred(ITEMS)}", "-o", "out").ok()
    page = Path("out/index.html").read_text()
    assert "Choice 4" in page and ITEMS[0]["choices"][0] in page
    tables = "".join(file.read_text() for file in Path("out/tables").glob("*.md"))
    assert "Plurality accuracy" in tables and "Macro F1" not in tables


def test_an_audit_takes_choices_only_if_every_item_has_as_many():
    aeae("audit", gold(ITEMS), "--json").refused("different numbers of choices")
    assert aeae("audit", gold(ITEMS[::3]), "--json").json()


@pytest.mark.parametrize("name", ["chosen.jsonl", "chosen.csv"])
def test_selected_and_aggregated_items_keep_their_choices(name):
    pairs = ITEMS[::3]
    aeae("select", gold(pairs), "--pred", pred(pairs), "-n", 5, "-o", name).ok()
    aeae("aggregate", "gold.jsonl", "--pred", "pred.jsonl", "-o", "shares.jsonl").ok()
    expected = {item["uid"]: tuple(item["choices"]) for item in pairs}
    chosen = api.read_votes(name)
    assert chosen.choices == [expected[uid] for uid in chosen.uids] and len(chosen) == 5
    assert [tuple(row["choices"]) for row in rows("shares.jsonl")] == list(expected.values())
