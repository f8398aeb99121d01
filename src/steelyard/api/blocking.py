"""The blocking form of what runs agents and judges."""

from steelyard.api import running
from steelyard.api.bridges import blocking

run = blocking(running.run)
rejudge = blocking(running.rejudge)
demo = blocking(running.demo)
