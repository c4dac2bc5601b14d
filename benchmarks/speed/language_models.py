"""Local `logprobs` beside batched transformers, on the same prompts."""

import time
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from aeae.formats import NLI_LABELS
from aeae.inference.files import read_inputs
from aeae.inference.methods import METHODS
from aeae.inference.prompts import Prompt, orders
from aeae.inference.replies import Question
from aeae.modeling.devices import reuse_freed_memory
from aeae.predictors.language_model import LocalModel
from aeae.system.console import show_messages
from benchmarks.speed.timing import interleaved, print_contest

MODEL, ITEMS = "HuggingFaceTB/SmolLM2-135M-Instruct", 32


def ours(questions: Sequence[Question], with_onednn: bool) -> float:
    model = LocalModel(MODEL, cuda_device=-1)
    for layer in model.model.modules():
        if isinstance(layer, torch.nn.Linear) and not with_onednn:
            layer.__class__ = torch.nn.Linear
    start = time.perf_counter()
    model.answer(questions, METHODS["logprobs"].decoding(3), lambda *_: None)
    return time.perf_counter() - start


@torch.inference_mode()
def peer(questions: Sequence[Question]) -> float:
    """In batches of 32 sorted by length, with logits for the last token alone, and no cache."""
    words: Any = AutoTokenizer.from_pretrained(MODEL, padding_side="left")
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32).eval()
    start = time.perf_counter()
    chats = [[message._asdict() for message in question.chat] for question in questions]
    ids = sorted(words.apply_chat_template(chats, add_generation_prompt=True)["input_ids"], key=len)
    for at in range(0, len(ids), 32):
        batch = words.pad({"input_ids": ids[at : at + 32]}, return_tensors="pt")
        model(**batch, logits_to_keep=1, use_cache=False).logits.softmax(-1)
    return time.perf_counter() - start


def main() -> None:
    show_messages(quiet=True)
    reuse_freed_memory()
    texts = read_inputs(["chaos-snli", "chaos-mnli"], None).examples.texts
    prompt = Prompt(None, "logprobs", [], has_choices=False)
    questions = [
        Question(prompt.chat(own, options), 0, item)
        for item, own in enumerate(texts[:: len(texts) // ITEMS][:ITEMS])
        for options in orders(NLI_LABELS)
    ]
    jobs = {
        "aeae": partial(ours, questions, with_onednn=True),
        "aeae, without oneDNN": partial(ours, questions, with_onednn=False),
        "transformers, in sorted batches of 32": partial(peer, questions),
    }
    seconds = interleaved(jobs, 3)
    print(f"{MODEL}, {len(questions)} prompts, {torch.get_num_threads()} threads\n")
    print_contest("Asking with", "Seconds", seconds)


if __name__ == "__main__":
    main()
