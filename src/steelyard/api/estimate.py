"""A dry run."""

from typing import Unpack

from steelyard.api.bridges import blocking
from steelyard.api.opening import opened
from steelyard.engine import forecast
from steelyard.engine.evalfile import Source, read_eval
from steelyard.engine.options import RunOptions


@blocking
async def estimate(eval: Source, **options: Unpack[RunOptions]) -> forecast.Estimate:
    """The calls, tokens and cost that `run` would take beyond what is in the cache. It calls no agent and no judge."""
    settings = read_eval(eval, options)
    async with opened(settings, options) as (suite, store):
        return await forecast.estimate(settings, suite, store, options)
