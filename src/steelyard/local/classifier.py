"""Load an entailment model, and ask it about one premise and one hypothesis."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from steelyard.errors import InputError

_MAX_TOKENS = 512
_ENTAILED = {"entailment", "entailed", "entails", "supported", "supports"}


class Classifier:
    def __init__(self, model: str) -> None:
        import torch
        from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

        # Three times as fast where the CPU has the instructions, and far slower where they are emulated.
        native_bf16 = getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
        with _loading(model):
            config = AutoConfig.from_pretrained(model, trust_remote_code=False)
            self._entailed = _entailed_label(model, config.id2label or {})
            self._tokenizer: Any = AutoTokenizer.from_pretrained(model, trust_remote_code=False)
            self._model: Any = AutoModelForSequenceClassification.from_pretrained(
                model, trust_remote_code=False, dtype=torch.bfloat16 if native_bf16 else torch.float32
            )
        self._limit = min(_MAX_TOKENS, self._tokenizer.model_max_length)
        # Versions of an agent often give the same sentence for the same case.
        self.probability = lru_cache(maxsize=4096)(self._probability)

    def vocabulary(self) -> list[str]:
        """An even sample of the model's tokens, as text."""
        count = len(self._tokenizer)
        return [self._tokenizer.decode([token]) for token in range(0, count, max(1, count // 4000))]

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
