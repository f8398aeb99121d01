"""pydantic-evals' StructuredJudge, with all five dimensions in one request. Prints how many were scored."""

import sys

from pydantic import Field, create_model
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import StructuredJudge
from task import CONCURRENCY, MODEL, read_cases, read_rubric

path, rubric_path, url = sys.argv[1:]
rubric = read_rubric(rubric_path)
fields = {name: (int, Field(ge=1, le=5, description=description)) for name, description in rubric.items()}
review = create_model("Review", __doc__="The answer of a support agent.", **fields)
model = OpenAIChatModel(MODEL, provider=OpenAIProvider(base_url=url, api_key="none"))
rows = read_cases(path)
answers = {row["query"]: row["response"] for row in rows}


async def recorded(query):
    return answers[query]


cases = [Case(name=row["id"], inputs=row["query"]) for row in rows]
judge = StructuredJudge(review, model=model, include_input=True, model_settings={"thinking": False})
dataset = Dataset(name="benchmark", cases=cases, evaluators=[judge])
report = dataset.evaluate_sync(recorded, max_concurrency=CONCURRENCY, progress=False)
print(sum(len(case.scores) == len(rubric) for case in report.cases))
