"""Which sections of a report say the same thing? Answered by multilingual sentence embeddings."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

from steelyard.local.claims import claims
from steelyard.local.loading import load_model
from steelyard.local.sentences import size

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
METHOD = 1  # Raise it with any change that moves scores.

Pair = tuple[float, list[tuple[str, str]]]


class Similar:
    """For use from one thread at a time."""

    def __init__(self) -> None:
        self.name = MODEL
        self.revision = f"{MODEL}, method {METHOD}"
        self._tokenizer: Any = None
        self._model: Any = None

    def load(self) -> None:
        if self._model is None:
            self._tokenizer, self._model = load_model(MODEL, "AutoModel")

    def pairs(self, sections: Sequence[str]) -> dict[tuple[int, int], Pair]:
        self.load()
        found = [[claim for claim in claims(section) if size(claim.parts[0]) >= 30] for section in sections]
        vectors = [self._embed([claim.parts[0] for claim in section]) if section else None for section in found]
        result: dict[tuple[int, int], Pair] = {}
        for i, j in combinations(range(len(sections)), 2):
            if not (found[i] and found[j]):
                result[i, j] = 4.0, []
                continue
            best, where = (vectors[i] @ vectors[j].T).max(1)
            near = [k for k in best.argsort(descending=True)[:3].tolist() if best[k] > 0.8]
            quotes = [(found[i][k].verbatim, found[j][int(where[k])].verbatim) for k in near]
            result[i, j] = 4 * (1 - float((best > 0.8).float().mean())), quotes
        return result

    def _embed(self, sentences: list[str]) -> Any:
        import torch

        inputs = self._tokenizer(sentences, padding=True, return_tensors="pt")
        with torch.inference_mode():
            states = self._model(**inputs).last_hidden_state.float()
        return torch.nn.functional.normalize((states * inputs["attention_mask"][..., None]).sum(1), dim=1)
