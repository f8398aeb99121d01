"""Sentences as vectors, near to each other where they mean the same in any of some fifty languages."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from steelyard.local.loading import load_model

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_MAX_TOKENS = 256  # more than a piece or a line of prose holds
_BATCH = 16


class Embedder:
    def __init__(self) -> None:
        self._tokenizer, self._model = load_model(MODEL, "AutoModel")

    def embed(self, texts: Sequence[str]) -> Any:
        """A tensor with one row of unit length for each text."""
        import torch

        vectors = torch.zeros(len(texts), self._model.config.hidden_size)
        by_length = sorted(range(len(texts)), key=lambda index: len(texts[index]))  # for less padding
        for start in range(0, len(texts), _BATCH):
            rows = by_length[start : start + _BATCH]
            inputs = self._tokenizer(
                [texts[row] for row in rows], padding=True, truncation=True, max_length=_MAX_TOKENS, return_tensors="pt"
            )
            with torch.no_grad():
                states = self._model(**inputs).last_hidden_state.float()
            vectors[rows] = (states * inputs["attention_mask"][..., None]).sum(1)
        return torch.nn.functional.normalize(vectors, dim=1)


@cache
def embedder() -> Embedder:
    """One for the process: finding repeats and checking citations both use it."""
    return Embedder()
