"""The parts of AllenNLP that crash on today's torch and transformers, registered again."""

# ruff: noqa: UP007, UP045  (FromParams cannot read `X | Y`)
from difflib import get_close_matches
from typing import Any, Optional, Union

import torch
from allennlp.common import cached_transformers, registrable
from allennlp.training.learning_rate_schedulers import learning_rate_scheduler as schedulers
from allennlp.training.optimizers import AdamWOptimizer, Optimizer


@Optimizer.register("huggingface_adamw", exist_ok=True)
class HuggingfaceAdamW(AdamWOptimizer):
    """torch's AdamW, with the defaults of the one that transformers removed."""

    def __init__(
        self,
        model_parameters: list[tuple[str, torch.nn.Parameter]],
        parameter_groups: Optional[list[tuple[list[str], dict[str, Any]]]] = None,
        lr: float = 1e-5,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.0,
        correct_bias: bool = True,
    ) -> None:
        if not correct_bias:
            raise NotImplementedError("torch's AdamW always corrects the bias.")
        super().__init__(model_parameters, parameter_groups, lr, betas, eps, weight_decay)


@schedulers.LearningRateScheduler.register("reduce_on_plateau", exist_ok=True)
class ReduceOnPlateau(schedulers._PyTorchLearningRateSchedulerWithMetricsWrapper):
    """As AllenNLP's, but `verbose`, which torch no longer takes, is ignored."""

    def __init__(
        self,
        optimizer: Optimizer,
        mode: str = "min",
        factor: float = 0.1,
        patience: int = 10,
        verbose: bool = False,
        threshold_mode: str = "rel",
        threshold: float = 1e-4,
        cooldown: int = 0,
        min_lr: Union[float, list[float]] = 0,
        eps: float = 1e-8,
    ) -> None:
        plateau: Any = torch.optim.lr_scheduler.ReduceLROnPlateau
        super().__init__(
            plateau(
                optimizer, mode, factor, patience, threshold, threshold_mode, cooldown, min_lr, eps
            )
        )


_get_tokenizer = cached_transformers.get_tokenizer


def _get_plain_tokenizer(model_name: str, add_special_tokens: bool = True, **kwargs: Any) -> Any:
    """transformers now refuses `add_special_tokens` at loading, where it never had an effect."""
    return _get_tokenizer(model_name, **kwargs)


def _get_suggestion(name: str, available: list[str]) -> str | None:
    """For "did you mean", which in AllenNLP imports NLTK."""
    return next(iter(get_close_matches(name, available, cutoff=0.8)), None)


cached_transformers.get_tokenizer = _get_plain_tokenizer
registrable._get_suggestion = _get_suggestion
