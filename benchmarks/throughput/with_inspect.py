"""Inspect, with a scorer that asks for all five dimensions in one request. Prints how many were scored."""

import json
import sys

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageSystem, ChatMessageUser, GenerateConfig, ModelOutput, get_model
from inspect_ai.scorer import Score, mean, scorer
from inspect_ai.solver import solver
from task import CONCURRENCY, MODEL, instructions, read_cases, read_rubric

path, rubric_path, url = sys.argv[1:]
rubric = read_rubric(rubric_path)
config = GenerateConfig(max_connections=CONCURRENCY)
model = get_model(f"openai-api/local/{MODEL}", base_url=url, api_key="none", config=config)


@solver
def recorded():
    async def solve(state, generate):
        state.output = ModelOutput.from_content("recorded", state.metadata["response"])
        return state

    return solve


@scorer(metrics={name: [mean()] for name in rubric})
def judge():
    async def score(state, target):
        case = ChatMessageUser(content=f"{state.input_text}\n{state.output.completion}")
        reply = await model.generate([ChatMessageSystem(content=instructions(rubric)), case])
        return Score(value=json.loads(reply.completion))

    return score


samples = [Sample(row["query"], id=row["id"], metadata={"response": row["response"]}) for row in read_cases(path)]
task = Task(samples, solver=recorded(), scorer=judge())
[log] = eval(task, model=model, max_samples=CONCURRENCY, fail_on_error=False, display="none")
print(log.results.scores[0].scored_samples)
