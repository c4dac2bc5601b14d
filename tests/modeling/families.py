"""A tiny model of each major family, with a tokenizer that lays a pair out as the family does."""

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from tests import tiny

SIZES = {
    "hidden_size": tiny.WIDTH,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 64,
    "max_position_embeddings": 66,
}
SHARED_HEADS = SIZES | {"num_key_value_heads": 1, "head_dim": 16}
TWO_SIDES = SIZES | {"decoder_layers": 1, "decoder_attention_heads": 2}
TWO_SIDES |= {"encoder_ffn_dim": 64, "decoder_ffn_dim": 64}
PLAIN = {"d_model": tiny.WIDTH, "n_head": 2, "d_head": 16, "d_inner": 64}

BERT = "<s> $A </s> $B:1 </s>:1"
ROBERTA = "<s> $A </s> </s> $B </s>"
DECODER = "$A $B"

FAMILIES = {
    "albert": (BERT, SIZES | {"embedding_size": 16}),
    "bart": (ROBERTA, TWO_SIDES),
    "bert": (BERT, SIZES),
    "bloom": (DECODER, SIZES),
    "convbert": (BERT, SIZES | {"embedding_size": tiny.WIDTH, "num_hidden_layers": 4}),
    "data2vec-text": (ROBERTA, SIZES),
    "deberta": (BERT, SIZES),
    "deberta-v2": (BERT, SIZES | {"relative_attention": True, "pos_att_type": ["p2c", "c2p"]}),
    "distilbert": ("<s> $A </s> $B </s>", SIZES | {"hidden_dim": 64}),
    "electra": (BERT, SIZES | {"embedding_size": 16}),
    "fnet": (BERT, SIZES),
    "funnel": ("<s>:2 $A </s> $B:1 </s>:1", PLAIN | {"block_sizes": [1, 1]}),
    "gemma2": (DECODER, SHARED_HEADS),
    "gpt2": (DECODER, SIZES),
    "gpt_neox": (DECODER, SIZES),
    "llama": (DECODER, SHARED_HEADS),
    "mistral": (DECODER, SHARED_HEADS),
    "mobilebert": (BERT, SIZES | {"embedding_size": 16, "intra_bottleneck_size": 16}),
    "modernbert": ("<s> $A </s> $B </s>", SIZES | {"num_hidden_layers": 2}),
    "mpnet": (ROBERTA, SIZES),
    "opt": (DECODER, SIZES | {"ffn_dim": 64, "word_embed_proj_dim": tiny.WIDTH}),
    "phi3": (DECODER, SIZES),
    "qwen3": (DECODER, SHARED_HEADS),
    "roberta": (ROBERTA, SIZES),
    "t5": ("$A </s> $B </s>", SIZES | {"d_kv": 16, "d_ff": 64, "decoder_start_token_id": 1}),
    "xlm-roberta": (ROBERTA, SIZES),
    "xlnet": ("$A </s> $B:1 </s>:1 <s>:2", PLAIN | {"n_layer": 1}),
}


def tokenizer(layout, pad_token="<pad>"):
    words = sorted({word for text in tiny.TEXT for word in text.replace(".", " . ").split()})
    vocab = {token: at for at, token in enumerate(["<s>", "<pad>", "</s>", "<unk>", *words])}
    backend = Tokenizer(models.WordLevel(vocab, "<unk>"))
    backend.pre_tokenizer = pre_tokenizers.Whitespace()
    backend.post_processor = processors.TemplateProcessing("$A", layout, [("<s>", 0), ("</s>", 2)])
    inputs = ["input_ids", "attention_mask", *["token_type_ids"] * (":1" in layout)]
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, pad_token=pad_token, unk_token="<unk>", model_input_names=inputs
    )


def save(kind, folder, labels, words=None, maker=None, **settings):
    """Every weight is random and large, so that a part which is left out changes the answer."""
    layout, sizes = FAMILIES[kind]
    words = words or tokenizer(layout)
    ids = {"vocab_size": len(words), "bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
    config = transformers.AutoConfig.for_model(
        kind, id2label=dict(enumerate(labels)), **sizes | ids | settings
    )
    config.tokenizer_class = type(words).__name__
    torch.manual_seed(7)
    model = (maker or transformers.AutoModelForSequenceClassification).from_config(config)
    for weights in model.parameters():
        weights.data += 0.15 * torch.randn_like(weights)
    model.save_pretrained(folder)
    words.save_pretrained(folder)
    return folder
