"""A Hugging Face language model, causal or sequence-to-sequence, that runs here."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from string import ascii_uppercase
from typing import Any

import numpy as np
import torch
from more_itertools import always_iterable, chunked, map_reduce
from transformers import (
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    AutoModelForSeq2SeqLM,
    PreTrainedConfig,
)

from aeae.formats import InputError
from aeae.inference.language_model import Keep
from aeae.inference.methods import Decoding, Reply
from aeae.inference.predictor import BATCH_SIZE
from aeae.inference.prompts import Chat, spellings
from aeae.inference.replies import Question
from aeae.modeling.cpu_layers import use_onednn
from aeae.modeling.devices import attention_without_cudnn, choose_device, onednn_is_faster
from aeae.modeling.encoders import contents, load_config, load_weights, origin
from aeae.predictors.chat_tokens import ChatTokenizer
from aeae.predictors.decoding import (
    Causal,
    Seq2Seq,
    cache_is_sound,
    generated,
    probabilities,
    read_causal,
    read_seq2seq,
)
from aeae.system.errors import listed

_LIMITS = ("max_position_embeddings", "max_seq_len", "max_encoder_position_embeddings")


class LocalModel:
    """Its weights are loaded only if there is something to ask."""

    is_remote = False

    def __init__(
        self,
        name: str,
        batch_size: int | None = None,
        cuda_device: int | None = None,
        bf16: bool = False,
        seed: int = 0,
    ) -> None:
        self.name, self.config = name, load_config(name)
        self._kind, self.tokens = _auto_class(name, self.config), ChatTokenizer(name)
        self._batch_size, self._device = batch_size or BATCH_SIZE, choose_device(cuda_device)
        self._bf16, self._seed = bf16, seed

    @cached_property
    def identity(self) -> dict[str, Any]:
        """A folder's revision is a hash of its files."""
        meta = origin(self.name)
        for model, revision in (("model", "encoder_revision"), ("base_model", "base_revision")):
            if model in meta and revision not in meta:
                meta[revision] = _hash(contents(self.name)).hex()
        own = {"precision": "bf16" if self._bf16 else "float32", "sampling_seed": self._seed}
        return meta | own

    @cached_property
    def model(self) -> Any:
        dtype = torch.bfloat16 if self._bf16 else torch.float32
        model, missing = load_weights(self._kind, self.name, dtype, merge=False)
        if lost := sorted(missing):
            raise InputError(f"{self.name} lacks some of its weights: {listed(lost, 3)}.")
        if onednn_is_faster():
            use_onednn(model)
        return (model.cuda(self._device) if self._device >= 0 else model).eval()

    def preview(self, chats: Sequence[Chat]) -> tuple[str, str]:
        prompts = {chat: self.tokens.ids(chat) for chat in set(chats)}
        self.tokens.warn_of_unknown(prompts.values())
        return self.tokens.text(chats[0]), f"{sum(len(prompts[chat]) for chat in chats):,} tokens"

    @torch.inference_mode()
    def answer(self, questions: Sequence[Question], decoding: Decoding, keep: Keep) -> None:
        config = self.config.get_text_config()
        limits = [getattr(config, name, None) or 0 for name in _LIMITS]
        room = next((limit for limit in limits if limit > 0), 2**31)
        room -= 0 if config.is_encoder_decoder else decoding.tokens - 1
        by_chat = map_reduce(questions, lambda question: question.chat)
        prompts = {chat: ids for chat in by_chat if len(ids := self.tokens.ids(chat)) <= room}
        self.tokens.warn_of_unknown(prompts.values())
        asked = [by_chat[chat] for chat in prompts]
        items = [draws[0].item for draws in asked]
        with attention_without_cudnn():
            for rows, state in self._read(list(prompts.values()), items):
                own = [(at, question) for at, row in enumerate(rows) for question in asked[row]]
                for some in chunked(own, self._batch_size):
                    places, batch = map(list, zip(*some, strict=True))
                    if decoding.first_token:
                        replies = self._first_tokens(state.logits[places])
                    else:
                        replies = self._generated(state.fork(places), batch, decoding)
                    for question, reply in zip(batch, replies, strict=True):
                        keep(question, reply)

    def _read(
        self, prompts: list[list[int]], items: list[int]
    ) -> Iterator[tuple[list[int], Causal | Seq2Seq]]:
        if prompts and self.config.is_encoder_decoder:
            yield from read_seq2seq(self.model, prompts, self._batch_size)
        elif prompts:
            by_item = list(map_reduce(range(len(items)), items.__getitem__).values())
            yield from read_causal(self._start, prompts, self._batch_size, by_item)

    @cached_property
    def _start(self) -> Causal:
        plain = Causal.start(self.model, uses_cache=False)
        try:
            plain.read(plain.ids.new_tensor([[5, 6]]))
        except (AttributeError, TypeError, ValueError) as error:
            raise InputError(f"{self.name} does not run on text alone: {error}") from None
        return Causal.start(self.model, cache_is_sound(self.model))

    @cached_property
    def _letters(self) -> dict[str, int]:
        vocabulary = self.tokens.tokenizer.get_vocab()
        written = (token for letter in ascii_uppercase for token in spellings(letter))
        return {token: vocabulary[token] for token in written if token in vocabulary}

    def _first_tokens(self, logits: torch.Tensor) -> list[Reply]:
        probs = probabilities(logits)
        likeliest = self.tokens.tokenizer.batch_decode(probs.argmax(-1, keepdim=True))
        masses = probs[:, list(self._letters.values())].tolist()
        return [
            Reply(text, dict(zip(self._letters, row, strict=True)))
            for text, row in zip(likeliest, masses, strict=True)
        ]

    def _generated(
        self, state: Causal | Seq2Seq, questions: list[Question], decoding: Decoding
    ) -> list[Reply]:
        seeds = (list(_hash([self._seed, asked.chat, asked.draw])) for asked in questions)
        uniforms = np.array([np.random.default_rng(seed).random(decoding.tokens) for seed in seeds])
        words = self.tokens.tokenizer
        ends = {words.eos_token_id, *always_iterable(self.model.generation_config.eos_token_id)}
        written = generated(state, uniforms, ends, is_greedy=not decoding.temperature)
        return [
            Reply(
                str(words.decode(ids, skip_special_tokens=True)), is_cut=len(ids) == decoding.tokens
            )
            for ids in written
        ]


def _auto_class(name: str, config: PreTrainedConfig) -> Any:
    """A model that also takes images or sound is given text alone."""
    kinds: list[Any] = [AutoModelForCausalLM, AutoModelForImageTextToText, AutoModelForSeq2SeqLM]
    for kind in [AutoModelForSeq2SeqLM] if config.is_encoder_decoder else kinds:
        if type(config) in kind._model_mapping:
            return kind
    raise InputError(
        f"{name} is of the type {config.model_type}, which transformers does not load as a model "
        "that continues text. If a server can run it, use --server."
    )


def _hash(value: Any) -> bytes:
    return hashlib.sha256(json.dumps(value).encode()).digest()
