"""Ollama cuts a long prompt to half of its context without a word. Only its token count gives that away."""

import re

from steelyard.llm.endpoint import Endpoint

# Tokenizers spend about a token on each of these at the least, in prose, code and Chinese alike.
_PIECE = re.compile(r"[\u3000-\u9fff]{1,2}|[0-9]{1,3}|[!-/:-@\[-`{-~]{1,8}|[^\s!-@\[-`{-~\u3000-\u9fff]{1,8}")


def serves(endpoint: Endpoint) -> bool:
    return endpoint.prefix == "ollama" or ":11434" in endpoint.base_url


def was_cut(prompt: str, tokens_read: int) -> bool:
    fewest = len(_PIECE.findall(prompt))
    return fewest > 1500 and tokens_read < 0.75 * fewest
