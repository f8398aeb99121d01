"""A mean or a difference in words, with its interval and its count."""

from steelyard.analysis.results import Difference, Mean
from steelyard.text.phrases import say


def mean(value: Mean, *, share: bool) -> str:
    if value.mean is None or value.low is None or value.high is None:
        return say("no score", "无评分")
    return f"{_with_interval(value.mean, value.low, value.high, share, '')} n={value.n:,}"


def difference(value: Difference, *, share: bool) -> str:
    if value.difference is None or value.low is None or value.high is None:
        return say("no pairs", "无配对")
    return f"{_with_interval(value.difference, value.low, value.high, share, '+')} n={value.n:,}"


def _with_interval(middle: float, low: float, high: float, share: bool, sign: str) -> str:
    scale, unit, places = (100, "%", 0) if share else (1, "", 2)
    # More places where fewer would show an interval with no width.
    while places < 6 and round(low * scale, places) == round(high * scale, places):
        places += 1
    middle_text, low_text, high_text = (f"{number * scale:{sign}z.{places}f}" for number in (middle, low, high))
    return f"{middle_text}{unit} [{low_text}, {high_text}]"
