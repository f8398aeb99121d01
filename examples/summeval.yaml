# Ranks twelve summarisers by their recorded summaries of 50 news articles (SummEval, Fabbri et al. 2021).
#
#   steelyard run examples/summeval.yaml                    consistency alone, with no key
#   steelyard run examples/summeval.yaml --model MODEL      all four dimensions, by an LLM

# With no `agents`, each row's `response` is judged, in one run for each `version`.
suite: ../../shared/data/rubric_summeval.jsonl
judge: embedded

# The names are those of the experts' scores in each row's `human` field.
rubric:
  description: The quality of a summary of the news article in the context.
  scale: [1, 5]
  dimensions:
    coherence:
      description: The sentences work together as one account, in an order that is easy to follow.
      anchors:
        1: Unrelated fragments, or references that cannot be resolved.
        3: The story can be pieced together, despite jumps or repeats.
        5: Each sentence builds on those before it.
    consistency:
      description: Every statement is supported by the article. Leaving things out is no fault here.
      entailment: context
      anchors:
        1: Its main statements contradict the article or are invented.
        3: The gist is supported, but a name, figure or event is wrong.
        5: The article supports all of it.
    fluency:
      description: Each sentence, taken alone, is grammatical and natural. Ignore lower case and spaces before punctuation.
      anchors:
        1: Most sentences are broken.
        3: Errors slow the reader, but the meaning is clear.
        5: No errors, and it reads naturally.
    relevance:
      description: It gives what matters most in the article, and little else.
      anchors:
        1: It misses the main point.
        3: It has the main point, but omits a key fact or spends words on minor ones.
        5: It has the key facts, with no padding.
