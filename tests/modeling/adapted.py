"""Adapters that peft saves for tiny models, and what peft itself predicts with them."""

import json

import peft
import torch
import transformers

from tests.files import load, write


def save(base, folder, settings=None, change=None, maker=None, **options):
    """Every weight that trains is moved, so that a part which is left out changes the answer.

    `change` gets the base first. Returns the model as it was saved, and not as it is loaded.
    """
    torch.manual_seed(3)
    maker = maker or transformers.AutoModelForSequenceClassification
    model = maker.from_pretrained(base, **options)
    if change:
        change(model)
    model = peft.get_peft_model(model, settings or peft.LoraConfig(task_type="SEQ_CLS"))
    for weights in model.parameters():
        if weights.requires_grad:
            weights.data += 0.1 * torch.randn_like(weights)
    model.save_pretrained(folder)
    return model.eval()


@torch.no_grad()
def probs(model, tokenizer_folder, rows):
    words = transformers.AutoTokenizer.from_pretrained(tokenizer_folder)
    inputs = [words(row["premise"], row["hypothesis"], return_tensors="pt") for row in rows]
    return torch.cat([model(**pair).logits for pair in inputs]).softmax(-1).numpy()


def edit(folder, **settings):
    file = f"{folder}/adapter_config.json"
    write(file, json.dumps(load(file) | settings))
