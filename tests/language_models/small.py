"""Tiny language models with random weights, a few items, and the prompts that they should get."""

from copy import deepcopy
from itertools import permutations

import torch
import transformers

from tests import tiny
from tests.files import NLI, jsonl

CHAT = (
    "{% for m in messages %}<s>{{ m.role }}\n{{ m.content }}</s>\n{% endfor %}"
    "{% if add_generation_prompt %}<s>assistant\n{% endif %}"
)
_DECODER = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2}
_DECODER |= {"num_attention_heads": 2, "num_key_value_heads": 1, "initializer_range": 0.3}
_LONG_ROPE = {"rope_type": "longrope", "short_factor": [1.0] * 8, "long_factor": [4.0] * 8}
_SECTIONS = {"rope_parameters": {"rope_type": "default", "mrope_section": [2, 3, 3]}}
_QWEN_VL = {
    "text_config": _DECODER | _SECTIONS | {"head_dim": 16},
    "vision_config": {"depth": 1, "embed_dim": 16, "hidden_size": 16, "num_heads": 2}
    | {"intermediate_size": 16, "out_hidden_size": 32, "deepstack_visual_indexes": []},
}
KINDS = {
    "llama": _DECODER,
    "mistral": _DECODER | {"sliding_window": 64},
    "phi3": _DECODER | {"original_max_position_embeddings": 48, "rope_parameters": _LONG_ROPE},
    "gpt2": {"n_embd": 32, "n_layer": 2, "n_head": 2, "initializer_range": 0.3},
    "mamba": {"hidden_size": 16, "num_hidden_layers": 1, "state_size": 4, "initializer_range": 0.3},
    "t5": {"d_model": 32, "d_ff": 64, "d_kv": 16, "num_layers": 2, "num_heads": 2},
    "switch_transformers": {"d_model": 32, "d_ff": 32, "d_kv": 16, "num_layers": 2, "num_heads": 2}
    | {"num_decoder_layers": 2, "num_experts": 2, "expert_capacity": 999},
    "minimax": _DECODER | {"num_local_experts": 2, "block_size": 16},
    "mistral3": {
        "text_config": _DECODER | {"model_type": "mistral", "head_dim": 16},
        "vision_config": _DECODER | {"model_type": "pixtral", "head_dim": 16},
    },
    "qwen2_vl": _QWEN_VL,
    "qwen2_5_vl": _QWEN_VL,
    "qwen3_vl": _QWEN_VL,
}
PAIRS = [
    ("A baker lifts a kettle near the school.", "Nobody is near the school."),
    ("A nurse.", "A pilot."),
    ("A judge.", "A nurse."),
    ("A sailor washes a mirror near the harbour, and a tailor paints a bench.", "Someone."),
]
TEMPLATE = """Given {{ premise }} does {{ hypothesis }} follow?
{% for one in options %}
{{ one.letter }}) {{ one.label }}
{% endfor %}
Answer:
"""


def save(kind, folder, **settings):
    words = tiny.tokenizer("roberta")
    words.chat_template = CHAT if kind in ("llama", "mistral") else None
    ids = {"pad_token_id": 1, "bos_token_id": 0, "eos_token_id": 2, "decoder_start_token_id": 1}
    sizes = deepcopy(KINDS[kind])
    sizes.get("text_config", sizes).update(ids | settings, vocab_size=len(words))
    config = transformers.AutoConfig.for_model(kind, **sizes)
    torch.manual_seed(7)
    maker(config).from_config(config).save_pretrained(folder)
    words.save_pretrained(folder)
    return folder


def maker(config):
    if hasattr(config, "vision_config"):
        return transformers.AutoModelForImageTextToText
    is_t5 = config.is_encoder_decoder
    return transformers.AutoModelForSeq2SeqLM if is_t5 else transformers.AutoModelForCausalLM


def items(pairs=PAIRS, name="items.jsonl"):
    votes = dict(zip(NLI, (3, 1, 1), strict=True))
    rows = [
        {"uid": f"i{at}", "premise": premise, "hypothesis": hypothesis, "votes": votes}
        for at, (premise, hypothesis) in enumerate(pairs)
    ]
    return jsonl(name, rows)


def prompts(premise, hypothesis):
    """What `TEMPLATE` gives, by the order of the labels."""
    return {
        (a, b, c): f"Given {premise} does {hypothesis} follow?\nA) {a}\nB) {b}\nC) {c}\nAnswer:"
        for a, b, c in permutations(NLI)
    }
