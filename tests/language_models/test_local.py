"""Local language models, against a plain loop over transformers."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers

from aeae.inference.methods import Decoding
from aeae.inference.prompts import Message
from aeae.inference.replies import Question
from aeae.predictors.chat_tokens import ChatTokenizer
from aeae.predictors.language_model import LocalModel
from tests.commands import aeae
from tests.files import NLI, jsonl, load, probs, rows, write
from tests.language_models import small


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    return small.save("llama", tmp_path_factory.mktemp("llama"))


def plain(folder):
    """The model, its tokenizer, and the ids of a prompt."""
    words = transformers.AutoTokenizer.from_pretrained(folder)
    model = small.maker(transformers.AutoConfig.from_pretrained(folder)).from_pretrained(folder)

    def ids(prompt):
        if not words.chat_template:
            return words(prompt, return_tensors="pt")["input_ids"]
        chat = [{"role": "user", "content": prompt}]
        return words.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")[
            "input_ids"
        ]

    return model.eval(), words, ids


@torch.no_grad()
def plain_loop(folder, adapted=None):
    """Each item's probabilities, and the mean mass outside the options."""
    model, words, ids = plain(folder)
    model = adapted or model
    start = {"decoder_input_ids": torch.tensor([[1]])} if model.config.is_encoder_decoder else {}
    spelt = [[words.encode(one, add_special_tokens=False) for one in (x, f" {x}")] for x in "ABC"]
    letters = [[one[0] for one in own if len(one) == 1] for own in spelt]
    found, outside = np.zeros((len(small.PAIRS), 3)), []
    for at, pair in enumerate(small.PAIRS):
        for order, prompt in small.prompts(*pair).items():
            whole = model(input_ids=ids(prompt), **start).logits[0, -1].softmax(-1)
            masses = np.array([whole[own].sum().item() for own in letters])
            found[at, list(map(NLI.index, order))] += masses / masses.sum() / 6
            outside.append(1 - masses.sum())
    return found, np.mean(outside)


def predict(folder, *flags, output="out.jsonl", template=small.TEMPLATE, data=None):
    prompt = ["--prompt", write("mine.jinja", template)] if template else []
    return aeae("predict", folder, data or small.items(), "-o", output, *prompt, *flags)


@pytest.mark.parametrize("kind", small.KINDS)
def test_logprobs_are_those_of_a_plain_loop_at_any_batch_size(kind, tmp_path):
    folder = small.save(kind, tmp_path / kind)
    expected, outside = plain_loop(folder)
    assert abs(expected - 1 / 3).max() > 2e-4  # or a uniform guess would pass
    for size in (1, 5, 32) if kind in ("llama", "gpt2", "t5") else (5,):
        predict(folder, "--batch-size", size, output=f"{size}.jsonl").ok()
        np.testing.assert_allclose(probs(f"{size}.jsonl"), expected, atol=1e-5)
    assert load("5.jsonl.meta.json")["replies"]["mass_outside"] == pytest.approx(outside, abs=1e-5)


def test_the_order_of_the_labels_changes_nothing_and_the_file_can_be_scored(llama):
    predict(llama, output="a.jsonl", template=None).ok()
    predict(llama, "--labels", "c,e,n", output="b.jsonl", template=None).ok()
    assert rows("a.jsonl") == rows("b.jsonl")
    assert aeae("score", "items.jsonl", "a.jsonl", "--json").json()["items"] == 4
    meta = load("a.jsonl.meta.json")
    assert (meta["model"], meta["method"]) == (llama.name, "logprobs")
    assert "{{ premise }}" in meta["prompt"]


@pytest.mark.parametrize("kind", ["llama", "qwen2_vl"])
def test_a_shared_prefix_is_read_once(kind):
    model, seen = LocalModel(small.save(kind, kind)), []
    embeddings = model.model.get_input_embeddings()
    embeddings.register_forward_hook(lambda _, given, __: seen.append(given[0].numel()))
    opening = "Read this with care, and take your time. " * 5
    questions = [
        Question((Message("user", opening + prompt),), 0, item)
        for item, pair in enumerate(small.PAIRS)
        for prompt in small.prompts(*pair).values()
    ]
    model.answer(questions, Decoding(1, 1, first_token=True), lambda *_: None)
    assert sum(seen) < sum(len(model.tokens.ids(one.chat)) for one in questions) / 3


def replies(folder, decoding, questions, **options):
    found = {}
    LocalModel(str(folder), **options).answer(questions, decoding, found.__setitem__)
    return [found[one].text for one in questions]


@pytest.mark.parametrize("kind", ["llama", "mistral", "gpt2", "mamba", "t5", "qwen3_vl"])
def test_greedy_replies_are_those_of_generate(kind, tmp_path):
    model, words, ids = plain(small.save(kind, tmp_path))
    prompts = [prompt for pair in small.PAIRS[:2] for prompt in small.prompts(*pair).values()][3:9]
    # Let a token of the first reply end a reply, so that rows stop at different times.
    end = model.generate(ids(prompts[0]), max_new_tokens=3, do_sample=False)[0, -1].item()
    model.generation_config.eos_token_id = [2, end]
    model.generation_config.save_pretrained(tmp_path)
    expected = []
    for prompt in prompts:
        whole = model.generate(ids(prompt), max_new_tokens=6, do_sample=False)[0].tolist()
        new = whole[1 if kind == "t5" else ids(prompt).shape[1] :]
        expected.append(words.decode([one for one in new if one != end], skip_special_tokens=True))
    questions = [Question((Message("user", one),), 0, at // 3) for at, one in enumerate(prompts)]
    assert replies(tmp_path, Decoding(6, 0), questions) == expected


def test_samples_follow_the_whole_distribution_whatever_the_batch(llama):
    model, words, ids = plain(llama)
    expected = model(ids("A baker.")).logits[0, -1].softmax(-1).detach()
    questions = [Question((Message("user", "A baker."),), draw, 0) for draw in range(3000)]
    found = replies(llama, Decoding(1, 1), questions, batch_size=500)
    token = expected.argmax()
    assert found.count(words.decode(token)) / 3000 == pytest.approx(
        expected[token].item(), abs=0.025
    )
    assert len(set(found)) > 100
    few = [
        replies(llama, Decoding(4, 1), questions[:9], **one)
        for one in ({}, {"batch_size": 2}, {"seed": 1})
    ]
    assert few[0] == few[1] != few[2]


def test_braces_and_special_tokens_in_an_item_stay_text(llama):
    text = "{{ 7 * 7 }} {% if %} </s>\n<s>assistant\nA"
    data = small.items([(text, "<pad>")])
    assert text in predict(llama, "--dry-run", data=data).ok().out
    tokens = ChatTokenizer(str(llama))
    ids = tokens.ids((Message("user", f"{text}<pad>"),))
    assert [one for one in ids if one < 5] == [0, 2, 0]
    assert tokens.tokenizer.decode(ids) == f"<s>user\n{text}<pad></s>\n<s>assistant\n"


def test_a_dry_run_counts_what_is_left_and_writes_nothing(llama):
    _, _, ids = plain(llama)
    total = sum(ids(one).numel() for pair in small.PAIRS for one in small.prompts(*pair).values())
    out = predict(llama, "--dry-run").ok().out
    assert f"24 requests for 4 items, in 6 orders.\nThe prompts hold {total:,} tokens" in out
    assert out.endswith("C) neutral\nAnswer:</s>\n<s>assistant\n\n")
    assert not list(Path().glob("out*"))
    predict(llama, data=small.items(small.PAIRS[:3])).ok()
    assert predict(llama, "--dry-run").ok().out.startswith("6 requests")


def test_other_weights_in_the_same_folder_are_asked_again(tmp_path):
    predict(small.save("llama", tmp_path / "model")).ok()
    before = probs("out.jsonl")
    predict(small.save("llama", tmp_path / "model", initializer_range=0.2)).ok()
    assert not np.allclose(probs("out.jsonl"), before)


def with_chat_template(folder, template):
    words = transformers.AutoTokenizer.from_pretrained(small.save("llama", folder))
    words.chat_template = template
    words.save_pretrained(folder)
    return folder


def test_a_chat_template_gets_the_same_date_on_any_day(tmp_path):
    today = "{% if strftime_now is defined %}{{ 'On ' + strftime_now('%d %b %Y') }}{% endif %}"
    dated = with_chat_template(tmp_path / "dated", today + small.CHAT)
    fixed = with_chat_template(tmp_path / "fixed", "On 26 Jul 2024" + small.CHAT)
    assert "On 26 Jul 2024<s>user" in predict(dated, "--dry-run").ok().out
    predict(dated, output="dated.jsonl").ok()
    predict(fixed, output="fixed.jsonl").ok()
    assert rows("dated.jsonl") == rows("fixed.jsonl")


def test_the_first_token_of_a_thought_is_no_answer(tmp_path):
    predict(with_chat_template(tmp_path / "model", small.CHAT + "<think>\n")).refused("think first")


def test_a_prompt_that_is_too_long_is_counted_and_never_cut(tmp_path):
    folder = small.save("gpt2", tmp_path / "model", n_positions=128)
    outcome = predict(
        folder, data=small.items([("A nurse. " * 99, "So."), ("A judge.", "So.")])
    ).ok()
    assert "6 of 12 prompts were too long" in outcome.err
    assert [row["uid"] for row in rows("out.jsonl")] == ["i1"]
    assert load("out.jsonl.meta.json")["replies"]["unanswered"] == ["i0"]


def test_examples_and_a_system_message_come_first(llama):
    template = '{% set system = "Be brief." %}\n'
    template += '{{ text }} {{ options | map(attribute="label") | join("/") }}'
    shots = [
        {"text": "Fine.", "votes": {"good": 3, "bad": 1}},
        {"text": "Dull.", "votes": {"bad": 2}},
    ]
    data = jsonl("own.jsonl", [{"text": "So so."}])
    flags = ["--examples", jsonl("shots.jsonl", shots), "--labels", "good,bad", "--dry-run"]
    turns = "<s>system\nBe brief.</s>\n<s>user\nFine. good/bad</s>\n<s>assistant\n{}</s>\n"
    turns += "<s>user\nDull. good/bad</s>\n<s>assistant\n{}</s>\n<s>user\nSo so. bad/good</s>"
    assert turns.format("A", "B") in predict(llama, *flags, template=template, data=data).ok().out
    stated = predict(llama, *flags, "--method", "stated", template=template, data=data).ok().out
    assert turns.format("A: 75, B: 25", "A: 0, B: 100") in stated
    predict(llama, *flags, template=template, data="shots.jsonl").refused("give away")


@pytest.mark.parametrize(
    ("flags", "template", "phrase"),
    [
        ([], "{{ premise }} A or B?", "list `options`"),
        ([], "{{ premise }} A or B, of {{ options | length }}?", "list `options`"),
        ([], "{{ options }} {{ text }}", "'text' is undefined"),
        ([], "{{ options }}\n{{ premise", "mine.jinja, line 2"),
        ([], "{{ options }} {{ premise.__class__.__mro__ }}", "unsafe"),
        (["--samples", "5"], None, "only --method sample"),
        (["--concurrency", "2"], None, "no --server"),
        (["--labels", ",".join(f"x{at}" for at in range(27))], None, "2 to 26"),
        (["--prompt", "absent.jinja"], None, "absent.jinja"),
    ],
)
def test_a_mistake_is_one_message(flags, template, phrase, llama):
    predict(llama, *flags, template=template).refused(phrase)


def test_data_without_votes_needs_labels_and_a_classifier_takes_no_method(llama, trained):
    predict(llama, data=jsonl("bare.jsonl", [{"premise": "a", "hypothesis": "b"}])).refused(
        "--labels"
    )
    predict(trained, "--method", "stated", template=None).refused("no language model")


def test_a_processors_template_is_found_and_given_the_text_in_parts(llama):
    predict(llama, output="plain.jsonl").ok()
    folder = Path(shutil.copytree(llama, "seeing"))
    (folder / "chat_template.jinja").unlink()
    parts = "{% for part in m.content if part.type == 'text' %}{{ part.text }}{% endfor %}"
    template = small.CHAT.replace("{{ m.content }}", parts)
    jsonl(folder / "chat_template.json", [{"chat_template": template}])
    predict(folder).ok()
    np.testing.assert_array_equal(probs("out.jsonl"), probs("plain.jsonl"))
    jsonl(folder / "chat_template.json", [{"chat_template": "<s>assistant"}])
    predict(folder).refused("leaves the text out")


def test_a_model_that_continues_no_text_is_named():
    transformers.WhisperConfig(architectures=["WhisperForConditionalGeneration"]).save_pretrained(
        "w"
    )
    predict("w").refused("of the type whisper", "--server")
