"""An encoder with random weights and corpora of random words, for a machine with no network."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import AutoModel, PreTrainedTokenizerFast, RobertaConfig

from aeae.formats import NLI_LABELS

LARGE = {"hidden_size": 1024, "num_hidden_layers": 24, "num_attention_heads": 16}
TOKENS = {"snli": (26, 0.26), "mnli": (36, 0.47), "anli": (86, 0.27)}
"""The median length of a real pair in RoBERTa's tokens, and the deviation of its logarithm."""

_SPECIAL = {"bos_token": "<s>", "pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
_WORDS = list(map(str, range(50265 - len(_SPECIAL))))
_CORPORA = {
    **{
        f"{name}/train": name.partition("-")[0]
        for name in ("snli", "mnli", "anli-r1", "anli-r2", "anli-r3")
    },
    "chaos-snli/dev": "snli",
    "chaos-mnli/dev": "mnli",
}


def use(folder: Path, sizes: dict[str, Any] = LARGE) -> None:
    """Write both, and point the variables at them."""
    _write_encoder(folder / "roberta", sizes)
    for number, (name, kind) in enumerate(_CORPORA.items()):
        _write_pairs(folder / f"{name}.jsonl", *TOKENS[kind], np.random.default_rng(number))
    os.environ.update(AEAE_ENCODER=str(folder / "roberta"), AEAE_DATA=str(folder), AEAE_OFFLINE="1")


def _write_encoder(folder: Path, sizes: dict[str, Any]) -> None:
    vocabulary = {word: at for at, word in enumerate([*_SPECIAL.values(), *_WORDS])}
    words = Tokenizer(models.WordLevel(vocabulary, "<unk>"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    words.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    PreTrainedTokenizerFast(tokenizer_object=words, **_SPECIAL).save_pretrained(folder)
    config = RobertaConfig(
        vocab_size=len(vocabulary),
        intermediate_size=4 * sizes["hidden_size"],
        max_position_embeddings=514,
        type_vocab_size=1,
        **sizes,
    )
    torch.manual_seed(0)
    AutoModel.from_config(config).save_pretrained(folder)


def _write_pairs(file: Path, median: int, spread: float, rng: np.random.Generator) -> None:
    file.parent.mkdir()
    with file.open("w") as lines:
        for number, length in enumerate(rng.lognormal(np.log(median), spread, 1600).round()):
            # Four of a pair's tokens are special.
            words = [_WORDS[at] for at in rng.integers(len(_WORDS), size=max(int(length) - 4, 5))]
            row = {"premise": " ".join(words[4:]), "hypothesis": " ".join(words[:4])}
            row |= {"uid": f"{file.parent.name}-{number}", "label": NLI_LABELS[number % 3]}
            print(json.dumps(row), file=lines)
