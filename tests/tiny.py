"""Tiny real transformers, with tokenizers trained on the sample's words."""

from aeae.corpora import sample

TEXT = [
    *(template.replace("{", "").replace("}", "") for template in (*sample.CLEAR, *sample.ARGUABLE)),
    "A " + " ".join((*sample.PEOPLE, *sample.DOINGS, *sample.THINGS, *sample.PLACES)),
]
WIDTH = 32


def tokenizer(kind):
    import transformers

    if kind == "bert":
        return transformers.BertTokenizer().train_new_from_iterator(TEXT, 600, show_progress=False)
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    blank = transformers.RobertaTokenizer({token: at for at, token in enumerate(special)}, [])
    return blank.train_new_from_iterator(TEXT, 600, show_progress=False)


def save(kind, folder, labels=None, **settings):
    """With `labels`, a classifier whose random head is far from uniform; else a bare encoder."""
    import torch
    import transformers

    words = tokenizer(kind)
    sizes = {"hidden_size": WIDTH, "num_hidden_layers": 2, "num_attention_heads": 2}
    sizes |= {"intermediate_size": 64, "initializer_range": 0.3 if labels else 0.1}
    if kind == "bart":
        sizes = {"d_model": WIDTH, "init_std": 0.3}
        for side in ("encoder", "decoder"):
            sizes |= {f"{side}_layers": 1, f"{side}_attention_heads": 2, f"{side}_ffn_dim": 64}
    if kind == "roberta":
        sizes["type_vocab_size"] = 1
    if labels:
        sizes["id2label"] = dict(enumerate(labels))
    sizes |= {"vocab_size": len(words), "max_position_embeddings": 66}
    config = transformers.AutoConfig.for_model(
        kind, pad_token_id=words.pad_token_id, **sizes | settings
    )
    torch.manual_seed(7)
    maker = transformers.AutoModelForSequenceClassification if labels else transformers.AutoModel
    model = maker.from_config(config)
    for name, weights in model.named_parameters():
        if name.endswith("bias"):  # zeros would hide a bias that was left out
            torch.nn.init.normal_(weights, std=0.05)
    model.save_pretrained(folder)
    words.save_pretrained(folder)
    return folder


def plain_logits(folder, rows):
    """What transformers itself gives, one pair at a time."""
    import torch
    import transformers

    words = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder).eval()
    inputs = [words(row["premise"], row["hypothesis"], return_tensors="pt") for row in rows]
    with torch.no_grad():
        return torch.cat([model(**one).logits for one in inputs])


def plain_probs(folder, rows, order):
    """The same as probabilities, with columns in `order`."""
    return plain_logits(folder, rows).softmax(-1)[:, order].numpy()
