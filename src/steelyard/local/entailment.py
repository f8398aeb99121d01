"""Does each sentence of a text follow from a source? Answered by a local entailment model."""

from dataclasses import dataclass
from importlib.util import find_spec
from statistics import fmean

from steelyard.errors import InputError
from steelyard.local.claims import claims
from steelyard.local.classifier import Classifier
from steelyard.local.passages import Source

DEFAULT_MODEL = "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli"
METHOD = 1


@dataclass(frozen=True)
class Support:
    claim: str
    probability: float
    evidence: str


@dataclass(frozen=True)
class Finding:
    score: float
    claims: list[Support]
    note: str | None


class CannotAssess(Exception):
    """The model has nothing to say about this text; the message says why."""


def available() -> bool:
    return all(find_spec(name) for name in ("torch", "transformers", "sentencex", "py3langid"))


class Entailment:
    def __init__(self, model: str | None = None) -> None:
        self.name = model or DEFAULT_MODEL
        self.revision = f"{self.name}#{METHOD}"
        self._classifier: Classifier | None = None

    def load(self) -> None:
        if not available():
            raise InputError('The embedded judge needs the `local` extra: pip install ".[local]" in a clone.')
        self._classifier = self._classifier or Classifier(self.name)

    def check(self, text: str, source: str) -> Finding:
        self.load()
        assert self._classifier
        index, found = Source(source), []
        for claim in claims(text):
            words = claim.parts[0]
            passages = [p] if (p := index.focus(words)) else index.windows(words, 1)
            scored = [(self._classifier.probability(p.words, words), p.quote) for p in passages]
            found.append(Support(claim.verbatim, *max(scored, default=(0.0, ""))))
        if not found:
            raise CannotAssess("The text has no statement to check.")
        return Finding(fmean(s.probability for s in found), found, None)
