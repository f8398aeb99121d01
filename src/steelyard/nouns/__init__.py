"""The nouns of the pipeline: case, answer, rubric, check, verdict, run. Plain data, with no I/O."""
