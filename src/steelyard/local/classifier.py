"""Load an entailment model, and ask it about one premise and one hypothesis."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from steelyard.errors import InputError
from steelyard.local.language import repertoire

_MAX_TOKENS = 512
_VOCABULARY_SAMPLE = 4000
_ENTAILED = {"entailment", "entailed", "entails", "supported", "supports"}


class Classifier:
    def __init__(self, model: str) -> None:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")  # it would call a service on the hub
        with _loading(model):
            try:
                # A model that is here costs no request, and cannot change between two runs.
                self._load(model, local_files_only=True)
            except (OSError, ValueError):
                self._load(model, local_files_only=False)
        self._limit = min(_MAX_TOKENS, self._tokenizer.model_max_length)
        tokens = range(0, len(self._tokenizer), max(1, len(self._tokenizer) // _VOCABULARY_SAMPLE))
        self.repertoire = repertoire([self._tokenizer.decode([token]) for token in tokens])
        # Versions of an agent often give the same sentence for the same case.
        self.probability = lru_cache(maxsize=4096)(self._probability)

    def _load(self, model: str, *, local_files_only: bool) -> None:
        import torch
        from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

        options: dict[str, Any] = {"local_files_only": local_files_only, "trust_remote_code": False}
        config = AutoConfig.from_pretrained(model, **options)
        self._entailed = _entailed_label(model, config.id2label or {})
        self._tokenizer: Any = AutoTokenizer.from_pretrained(model, **options)
        if len(self._tokenizer) < config.vocab_size / 2:  # without its files, one is made up, empty
            raise OSError("its tokenizer's files are missing.")
        # Three times as fast where the CPU has the instructions, and far slower where they are emulated.
        native_bf16 = getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
        self._model, report = AutoModelForSequenceClassification.from_pretrained(
            model, dtype=torch.bfloat16 if native_bf16 else torch.float32, output_loading_info=True, **options
        )
        if report["missing_keys"]:  # they would be filled with random numbers
            raise OSError("some of its weights are missing.")

    def _probability(self, premise: str, hypothesis: str) -> float:
        import torch

        # One pair a pass: padding to a batch would make a score depend on its neighbours.
        inputs = self._tokenizer(premise, hypothesis, return_tensors="pt", verbose=False)
        if inputs["input_ids"].shape[1] > self._limit:
            # Text far denser in tokens than prose, such as rows of numbers, is read in halves, never cut.
            if len(premise) >= len(hypothesis):
                return max(self.probability(half, hypothesis) for half in _halves(premise))
            return min(self.probability(premise, half) for half in _halves(hypothesis))
        with torch.inference_mode():
            return float(self._model(**inputs).logits[0].float().softmax(-1)[self._entailed])


def _halves(text: str) -> tuple[str, str]:
    reach = len(text) * 3 // 5  # they overlap
    return text[:reach], text[-reach:]


def _entailed_label(model: str, labels: dict[Any, str]) -> int:
    for index, label in labels.items():
        if label.lower() in _ENTAILED:
            return int(index)
    raise InputError(
        f"{model} is not an entailment model: none of its labels ({', '.join(list(labels.values())[:5])}) "
        "is 'entailment'. Name a model trained for natural language inference, or use `judge: embedded`."
    )


@contextmanager
def _loading(model: str) -> Iterator[None]:
    """Keep the libraries quiet for the while, and turn their many failures into one with a remedy."""
    from transformers.utils import logging

    log: Any = logging
    verbosity, bars = log.get_verbosity(), log.is_progress_bar_enabled()
    log.set_verbosity_error()
    log.disable_progress_bar()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise InputError(
            f"Cannot load the model {model}: {cause}\nCheck the name. If huggingface.co is out of reach, set "
            "HF_ENDPOINT to a mirror, or give a folder that holds the model: `judge: {embedded: FOLDER}`."
        ) from error
    finally:
        log.set_verbosity(verbosity)
        if bars:
            log.enable_progress_bar()
