"""A language model's adapter that peft saved, against the model that it was saved from."""

import numpy as np
import peft
import pytest
import transformers

from tests.commands import train
from tests.files import probs
from tests.language_models import small
from tests.language_models.test_local import plain_loop, predict
from tests.modeling import adapted

CAUSAL = {"task_type": "CAUSAL_LM"}


def save(kind, settings, change=None, **sizes):
    base = small.save(kind, "base", **sizes)
    maker = small.maker(transformers.AutoConfig.from_pretrained(base))
    return adapted.save(base, "adapter", settings, change, maker)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("gpt2", peft.LoraConfig(target_modules=["c_attn", "lm_head"], **CAUSAL)),  # which is tied
        ("t5", peft.IA3Config(task_type="SEQ_2_SEQ_LM")),
        ("qwen2_vl", peft.LoraConfig(target_modules=["q_proj", "v_proj"], use_dora=True)),
        ("llama", peft.TrainableTokensConfig(token_indices=list(range(99)), **CAUSAL)),
    ],
)
def test_predictions_are_pefts(kind, settings):
    model = save(kind, settings)
    predict("adapter").ok()
    expected, _ = plain_loop("base", model)
    assert abs(expected - plain_loop("base")[0]).max() > 1e-4
    np.testing.assert_allclose(probs("out.jsonl"), expected, atol=1e-5)


def test_its_own_tokens_and_template_are_used():
    words = transformers.AutoTokenizer.from_pretrained(small.save("llama", "words"))
    words.add_special_tokens({"extra_special_tokens": ["<turn>"]})
    words.chat_template = small.CHAT.replace("<s>", "<turn>")
    settings = peft.LoraConfig(modules_to_save=["embed_tokens", "lm_head"], **CAUSAL)
    model = save("llama", settings, lambda base: base.resize_token_embeddings(len(words)))
    for folder in ("adapter", "words"):
        words.save_pretrained(folder)
    predict("adapter").ok()
    np.testing.assert_allclose(probs("out.jsonl"), plain_loop("words", model)[0], atol=1e-4)


def test_no_reply_is_used_again_once_the_adapter_or_its_base_changes():
    def predicted():
        predict("adapter", data=small.items(small.PAIRS[:1])).ok()
        return probs("out.jsonl")

    save("llama", peft.LoraConfig(**CAUSAL))
    first = predicted()
    adapted.edit("adapter", lora_alpha=32)
    second = predicted()
    small.save("llama", "base", initializer_range=0.2)
    assert abs(second - first).max() > 1e-3 < abs(predicted() - second).max()


def test_it_starts_no_classifier_and_a_tuned_prompt_is_refused(monkeypatch):
    save("llama", peft.LoraConfig(**CAUSAL))
    monkeypatch.setenv("AEAE_ENCODER", "adapter")
    train("run").refused("a language model's adapter")
    save("llama", peft.PromptTuningConfig(num_virtual_tokens=2, **CAUSAL))
    predict("adapter").refused("PROMPT_TUNING")
