"""The async form of the Python interface: `await steelyard.aio.run("eval.yaml")`."""

import steelyard
from steelyard.api.bridges import threaded

demo = steelyard.demo.awaitable
demo_report = steelyard.demo_report.awaitable
fact = steelyard.fact.awaitable
rejudge = steelyard.rejudge.awaitable
reports = steelyard.reports.awaitable
run = steelyard.run.awaitable
score = steelyard.score.awaitable
verify = steelyard.verify.awaitable

citations = threaded(steelyard.citations)
compare = threaded(steelyard.compare)
data_frame = threaded(steelyard.data_frame)
diagnose = threaded(steelyard.diagnose)
export = threaded(steelyard.export)
list_runs = threaded(steelyard.list_runs)
show = threaded(steelyard.show)
summary = threaded(steelyard.summary)
