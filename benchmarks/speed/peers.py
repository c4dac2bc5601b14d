"""The same work in plain transformers, with its best ordinary settings."""

import tempfile
import time
from typing import Any

import peft
import torch
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    DataCollatorWithPadding,
    Trainer,
    TrainerCallback,
    TrainerState,
    TrainingArguments,
    set_seed,
)
from transformers.trainer_pt_utils import get_length_grouped_indices

from aeae.formats import Examples

ON_GPU = torch.cuda.device_count() > 0  # unlike `is_available`, this is safe before a fork
WARM_UP = 200 if ON_GPU else 0  # updates


def now() -> float:
    if ON_GPU:
        torch.cuda.synchronize()
    return time.perf_counter()


class Stopwatch(TrainerCallback):
    def on_train_begin(self, *args: object, **kwargs: object) -> None:
        self.start = now()

    def on_step_end(
        self, args: object, state: TrainerState, control: object, **kwargs: object
    ) -> None:
        if state.global_step == WARM_UP:
            self.start = now()

    def on_epoch_end(self, *args: object, **kwargs: object) -> None:
        self.seconds = now() - self.start


def train(encoder: str, pairs: Examples, **options: Any) -> float:
    """Seconds for one pass. Tokenising is done beforehand, and is not timed."""
    return train_and_score(encoder, pairs, None, **options)[0]


def train_and_score(
    encoder: str,
    pairs: Examples,
    dev: Examples | None,
    bf16: bool,
    grouped: bool = False,
    cudnn: bool = True,
    lora: dict[str, Any] | None = None,
    batch_size: int = 8,
    rate: float = 2e-6,
    warm_up: float = 0,
) -> tuple[float, float | None]:
    """Those seconds, and the accuracy on `dev`. `warm_up` is a share of the updates."""
    torch.backends.cuda.enable_cudnn_sdp(cudnn)
    set_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(encoder)
    model = AutoModelForSequenceClassification.from_pretrained(encoder, num_labels=3)
    if lora:
        model = peft.get_peft_model(model, peft.LoraConfig(task_type="SEQ_CLS", **lora))

    def encoded(items: Examples) -> list[dict[str, Any]]:
        return [
            {**tokenizer(*texts, truncation=True, max_length=512), "label": label}
            for texts, label in zip(items.texts, items.hard_labels.tolist(), strict=True)
        ]

    rows = encoded(pairs)

    class Grouped(Trainer):
        """Sorts 50 batches at a time, as on a full corpus. On a small one it would sort fewer."""

        def _get_train_sampler(self, *args: object) -> Any:
            lengths = [len(row["input_ids"]) for row in rows]
            return get_length_grouped_indices(lengths, batch_size, 50)

    stopwatch = Stopwatch()
    with tempfile.TemporaryDirectory() as folder:
        arguments = TrainingArguments(
            folder,
            per_device_train_batch_size=batch_size,
            num_train_epochs=1,
            learning_rate=rate,
            warmup_steps=warm_up,
            weight_decay=0.1,
            optim="adamw_torch_fused",
            max_grad_norm=0,
            save_strategy="no",
            logging_strategy="no",
            logging_nan_inf_filter=False,
            report_to="none",
            disable_tqdm=True,
            dataloader_pin_memory=ON_GPU,
            bf16=bf16,
            use_cpu=not ON_GPU,
        )
        assert arguments.n_gpu <= 1, "The Trainer would use every GPU. Set CUDA_VISIBLE_DEVICES=0."
        trainer = (Grouped if grouped else Trainer)(
            model, arguments, DataCollatorWithPadding(tokenizer), rows, callbacks=[stopwatch]
        )
        trainer.train()
        if dev is None:
            return stopwatch.seconds, None
        logits = trainer.predict(encoded(dev)).predictions
    return stopwatch.seconds, float((logits.argmax(1) == dev.hard_labels).mean())


def predict(model_folder: str, pairs: Examples) -> float:
    """Seconds to tokenise and to predict, in batches of 32 sorted by their length in tokens."""
    device = "cuda" if ON_GPU else "cpu"
    tokenizer = AutoTokenizer.from_pretrained(model_folder)
    model = AutoModelForSequenceClassification.from_pretrained(model_folder).to(device).eval()
    premises, hypotheses = map(list, zip(*pairs.texts, strict=True))
    start = now()
    ids = tokenizer(premises, hypotheses, truncation=True, max_length=512)["input_ids"]
    ids.sort(key=len, reverse=True)
    with torch.inference_mode():
        for at in range(0, len(ids), 32):
            batch = tokenizer.pad({"input_ids": ids[at : at + 32]}, return_tensors="pt")
            model(**batch.to(device)).logits.softmax(-1)
    return now() - start
