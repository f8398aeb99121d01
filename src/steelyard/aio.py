"""The async form of the Python interface: `await steelyard.aio.run("eval.yaml")`."""

from steelyard.api import reading
from steelyard.api.bridges import threaded
from steelyard.api.running import demo, rejudge, run

__all__ = ["compare", "data_frame", "demo", "export", "list_runs", "rejudge", "run", "show", "summary"]

compare = threaded(reading.compare)
data_frame = threaded(reading.data_frame)
export = threaded(reading.export)
list_runs = threaded(reading.list_runs)
show = threaded(reading.show)
summary = threaded(reading.summary)
