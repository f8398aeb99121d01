"""The arguments that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

RUN_HELP = "A run's id, or a version's name for its latest run on a whole suite."

RunName = Annotated[str, Argument(metavar="RUN", help=RUN_HELP)]
EvalPath = Annotated[Path, Argument(metavar="EVAL", help="An eval file, or a suite of recorded answers.")]
Model = Annotated[str | None, Option(help="The judge, such as openai/gpt-6.1-terra, ollama/qwen3 or embedded.")]
BaseUrl = Annotated[str | None, Option(metavar="URL", help="Where the judge's server is.")]
KeyVariable = Annotated[
    str | None, Option(metavar="NAME", help="The environment variable that holds that server's key.")
]
RubricName = Annotated[
    str | None, Option(metavar="NAME", help="A built-in rubric or a path, in place of the eval file's.")
]
Budget = Annotated[float | None, Option(metavar="USD", help="Stop before more than this is spent.")]
Batch = Annotated[bool, Option("--batch", help="Use the provider's batch service: half the price, within 24 hours.")]
Broker = Annotated[str | None, Option(metavar="URL", help="Hand the work to the workers of this Redis.")]
