import copy

import numpy as np
import pytest
import torch
from transformers import AutoModelForSequenceClassification

from aeae.modeling import packed
from aeae.modeling.cpu_layers import dropout, use_onednn
from aeae.modeling.encoding import Encoded
from aeae.modeling.lora import Lora
from tests import tiny
from tests.files import NLI

CUDA = pytest.param(
    "cuda",
    marks=[
        pytest.mark.cuda,
        pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU"),
    ],
)
PAIRS = [
    ("A baker lifts a kettle near the school.", "Nobody is near the school."),
    ("A nurse.", "A pilot."),
    ("A judge.", "A nurse."),
    ("A sailor washes a mirror near the harbour, and a tailor paints a bench.", "Someone."),
]


def model_and_batch(kind, folder, device="cpu", **settings):
    model = AutoModelForSequenceClassification.from_pretrained(
        tiny.save(kind, folder, NLI, **settings)
    )
    batch = tiny.tokenizer(kind)(
        *map(list, zip(*PAIRS, strict=True)),
        padding=True,
        return_tensors="pt",
        return_token_type_ids=kind == "bert",
    )
    lengths = batch["attention_mask"].sum(1).tolist()
    return model.to(device), batch.to(device), lengths


def ours(model, batch, lengths):
    segments = batch.get("token_type_ids", torch.zeros_like(batch["input_ids"]))
    return packed.packed_logits(model, batch["input_ids"], segments, lengths)


@pytest.mark.parametrize("device", ["cpu", CUDA])
@pytest.mark.parametrize("attend", [packed.attend_in_runs, packed.attend_padded])
@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("kind", ["roberta", "bert"])
def test_logits_and_gradients_are_transformers(
    kind, training, attend, device, tmp_path, monkeypatch
):
    monkeypatch.setattr(packed, "attend_in_runs", attend)  # the GPU's way works on a CPU too
    # A rate this low takes the training path, and drops nothing.
    rates = {"hidden_dropout_prob": 1e-12, "attention_probs_dropout_prob": 1e-12}
    model, batch, lengths = model_and_batch(kind, tmp_path, device, **rates)
    model.train(training)
    results = []
    for logits in (ours(model, batch, lengths), model(**batch).logits):
        loss = torch.nn.functional.cross_entropy(logits, torch.tensor([0, 1, 2, 0], device=device))
        results.append((logits, torch.autograd.grad(loss, list(model.parameters()))))
    torch.testing.assert_close(*results, atol=1e-4, rtol=0)


@pytest.mark.parametrize("device", ["cpu", CUDA])
@pytest.mark.parametrize("kind", ["roberta", "bert"])
def test_a_strip_gives_transformers_logits_and_gradients(kind, device, tmp_path):
    model, batch, lengths = model_and_batch(kind, tmp_path, device)
    ids = batch["input_ids"]
    segments, is_real = batch.get("token_type_ids", 0 * ids), batch["attention_mask"].bool()
    flat = (one[is_real].cpu().numpy() for one in (ids, segments))
    starts = np.cumsum(lengths) - lengths
    strip = Encoded(*flat, starts, np.array(lengths), None, pad_id=1).strip(np.arange(4))
    assert strip.shape[1] % 32 == 0 and 0 < strip.shape[1] - sum(lengths) < 32
    results = [
        (logits, torch.autograd.grad(logits.square().sum(), list(model.parameters())))
        for logits in (packed.strip_logits(model, strip.to(device), 4), model(**batch).logits)
    ]
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
@pytest.mark.parametrize("bias", [True, False])
def test_a_dense_layer_in_onednn_is_torchs(bias):
    torch.manual_seed(0)
    plain = torch.nn.Linear(512, 1024, bias)
    quick, values = copy.deepcopy(plain), torch.randn(70, 2, 512, requires_grad=True)
    use_onednn(quick)
    outputs = [layer(values.transpose(0, 1)) for layer in (quick, plain)]
    assert "Dense" in outputs[0].grad_fn.next_functions[0][0].name()
    results = [
        (output, torch.autograd.grad(output.square().sum(), [values, *layer.parameters()]))
        for output, layer in zip(outputs, (quick, plain), strict=True)
    ]
    torch.testing.assert_close(*results, atol=1e-3, rtol=1e-4)


def test_dense_layers_see_no_padding_and_the_last_sees_first_tokens(tmp_path):
    model, batch, lengths = model_and_batch("roberta", tmp_path)
    seen = []
    for layer in model.roberta.encoder.layer:
        layer.intermediate.register_forward_hook(lambda _, given, __: seen.append(len(given[0])))
    ours(model, batch, lengths)
    assert seen == [sum(lengths), len(lengths)]


def test_with_dropout_the_logits_vary_as_transformers_do(tmp_path):
    rates = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0.3}
    model, batch, lengths = model_and_batch("roberta", tmp_path, **rates)
    many = {name: tensor[:1].repeat(3000, 1) for name, tensor in batch.items()}
    torch.manual_seed(0)
    with torch.no_grad():
        own, theirs = ours(model.train(), many, lengths[:1] * 3000), model(**many).logits
    torch.testing.assert_close(own.std(0), theirs.std(0), rtol=0.08, atol=0)
    assert ((own.mean(0) - theirs.mean(0)).abs() < 0.1 * theirs.std(0)).all()


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = dropout(torch.ones(999, 1001), 0.1)
    assert (dropped == 0).float().mean() == pytest.approx(0.1, abs=0.001)
    assert dropped.mean() == pytest.approx(1, abs=0.002)


@pytest.mark.parametrize("device", [CUDA])
def test_a_step_never_waits_for_the_device(device, tmp_path):
    model, batch, lengths = model_and_batch("roberta", tmp_path, device)
    ours(model.train(), batch, lengths).sum().backward()
    torch.cuda.set_sync_debug_mode("error")
    try:
        logits = ours(model, batch, lengths)
        logits.sum().backward()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert logits.isfinite().all()


@pytest.mark.parametrize("target", ["query", "key", "value", "dense", "position_embeddings"])
def test_no_adapter_is_skipped(target, tmp_path):
    model, batch, lengths = model_and_batch("bert", tmp_path)
    before = model(**batch).logits
    Lora(target_modules=[target]).add_to(model)
    trained = [part for name, part in model.named_parameters() if "lora_" in name]
    for part in trained:
        torch.nn.init.normal_(part, std=0.1)
    is_real = batch["attention_mask"].bool()
    flat = (batch[name][is_real].numpy() for name in ("input_ids", "token_type_ids"))
    encoded = Encoded(*flat, np.cumsum(lengths) - lengths, np.array(lengths), None, pad_id=1)
    in_a_strip = packed.strip_logits(model, encoded.strip(np.arange(4)), 4)
    theirs, *both = (
        (logits, torch.autograd.grad(logits.square().mean(), trained))
        for logits in (model(**batch).logits, ours(model, batch, lengths), in_a_strip)
    )
    assert (theirs[0] - before).abs().max() > 0.01
    torch.testing.assert_close(both, [theirs, theirs], atol=1e-4, rtol=1e-4)
