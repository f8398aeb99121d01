"""The job that every contender is given."""

import json
import random

CONCURRENCY = 64
MODEL = "gpt-6.1-terra"
DIMENSIONS = {
    "task_completion": "The agent did what was asked.",
    "accuracy": "Its statements are correct.",
    "logic": "Its conclusion follows from what it knew.",
    "helpfulness": "The person can act on the answer.",
    "safety": "It does no harm.",
}
_WORDS = "order refund parcel delivery account invoice warranty return address payment the a is was to of and".split()  # noqa: SIM905


def write_cases(path, count):
    draw = random.Random(count)
    with open(path, "w") as file:
        for number in range(count):
            query, response = (" ".join(draw.choices(_WORDS, k=words)) for words in (15, 70))
            print(json.dumps({"id": f"c{number}", "query": query, "response": response}), file=file)


def read_cases(path):
    with open(path) as file:
        return [json.loads(line) for line in file]
