"""The engine's jobs: run an eval, and judge stored answers again. Each returns its runs."""

import math
import sys
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, closing
from pathlib import Path

from steelyard.agents.user import SimulatedUser
from steelyard.engine import plan, rounds
from steelyard.engine.evalfile import Eval, EvalFile
from steelyard.engine.options import JudgeOptions, Progress, RunOptions
from steelyard.engine.scorer import Scorer
from steelyard.engine.work import Answerer, together, work
from steelyard.errors import InputError
from steelyard.files.columns import normal
from steelyard.files.suite import Suite, note_checks
from steelyard.files.validation import validate
from steelyard.nouns.check import Check
from steelyard.nouns.run import Deciding, Item, Run, Selection
from steelyard.processes.functions import in_thread
from steelyard.runtime import Runtime
from steelyard.spending import Budget
from steelyard.store import activity
from steelyard.store.parts import Part, count_pending
from steelyard.store.store import Store
from steelyard.text.phrases import count

NewReferee = Callable[[Store, Sequence[Run]], rounds.Referee]


def read_suite(eval: Eval, options: RunOptions) -> Suite:
    chosen = {name: options.get(name) for name in Selection.model_fields}
    selection = validate(
        Selection, {name: value for name, value in chosen.items() if value is not None}, "The selection"
    )
    suite = Suite(eval.suite_source(), eval.columns(), selection)
    if renamed := [f"{theirs} as {ours}" for theirs, ours in suite.columns.used.items() if normal(theirs) != ours]:
        notifier(options)(f"Columns: reading {', '.join(renamed)}")
    return suite


async def run(
    eval: Eval, suite: Suite, store: Store, options: RunOptions, referee: NewReferee | None = None
) -> list[Run]:
    """`until_decided` needs a `referee`, since comparing runs is not the engine's job."""
    sources = plan.versions(eval, suite, options.get("versions"))
    plan.deciding(options, len(sources))  # to refuse bad terms before any agent starts
    asked = options.get("repeats")
    repeats = eval.file.repeats if asked is None else validate(EvalFile, {"repeats": asked}, "--repeats").repeats
    async with working(eval.folder, store, options) as runtime:
        if repeats > 1 and None not in sources.values():
            runtime.note("Recorded answers cannot be repeated, so each counts once.")
        live = [name for name, version in sources.items() if version is None]
        user = _user(eval, suite, runtime) if live else None
        answerers = {name: await _answerer(name, eval, user, runtime) for name in live}
        scorer = await Scorer.start(eval, suite.case_checks, runtime)
        runs, fresh = {}, {}
        for name, version in sources.items():
            answerer = answerers.get(name)
            agent = answerer.snapshot() if answerer else {"recorded": version}
            new = plan.new_run(
                name, eval, suite=plan.suite_snapshot(suite, version, repeats), agent=agent, **scorer.snapshot()
            )
            earlier = plan.to_resume(store, new) if options.get("resume") else None
            runs[name] = earlier or new
            if earlier:
                runtime.note(
                    f"Resuming {name} ({earlier.id}): {count(store.count_unfinished(earlier.id), 'case')} left."
                )
            else:
                fresh[name] = new
                if options.get("resume"):
                    runtime.note(f"There is no run of {name} to resume, so a new one starts.")
        runtime.cleanup.enter_context(store.database.lock([run.id for run in runs.values()]))
        resumed = [run for name, run in runs.items() if name not in fresh]
        if terms := plan.deciding(options, len(runs), resumed):
            runs = {name: _on_terms(store, run, terms) for name, run in runs.items()}
        if fresh:
            new_runs = [runs[name] for name in fresh]
            await in_thread(lambda: store.add_runs(new_runs, plan.planned(suite, fresh, sources)))
        jobs = [(run, answerers.get(name)) for name, run in runs.items()]
        made = await _finish(jobs, scorer, store, runtime, options, referee if terms else None)
    # Taken to the end whatever its results, a run that was begun --until-decided is like any other.
    return [
        _on_terms(store, run, None) if run.deciding and not (terms or count_pending(store, run.id)) else run
        for run in made
    ]


def _on_terms(store: Store, run: Run, terms: Deciding | None) -> Run:
    run = run.model_copy(update={"deciding": terms})
    store.update_run(run)
    return run


async def rejudge(
    source: Run, eval: Eval, store: Store, options: JudgeOptions, positions: Sequence[int] | None = None
) -> Run:
    """With `positions`, the new run holds only those items, so it never stands for its version by name."""
    case_checks: dict[str, list[Check]] = {}
    for case in store.cases_with_checks(source.id):
        note_checks(case_checks, case)
    async with working(eval.folder, store, options) as runtime:
        scorer = await Scorer.start(eval, case_checks, runtime)
        new = plan.copy_of(source, eval, scorer.snapshot(), whole=positions is None)
        runtime.cleanup.enter_context(store.database.lock([new.id]))
        store.add_copy(new, source.id, positions)
        await _finish([(new, None)], scorer, store, runtime, options)
    return new


async def current(eval: Eval, suite: Suite, store: Store, options: JudgeOptions) -> list[Run]:
    """Each version's latest answers as this eval's judge scores them, for what compares a judge with people.

    Labels are about those very answers, so an agent runs only if it never has, and a run is made only if none fits.
    """
    sources = plan.versions(eval, suite, [])
    latest = {name: plan.latest_answers(store, suite, name, version) for name, version in sources.items()}
    if missing := [name for name, earlier in latest.items() if not earlier]:
        first: RunOptions = {**options, "versions": missing}  # type: ignore[typeddict-item]
        latest |= {new.name: [new] for new in await run(eval, suite, store, first)}
        if len(missing) == len(sources):
            return [earlier[0] for earlier in latest.values()]
    async with working(eval.folder, store, options) as runtime:
        scorer = await Scorer.start(eval, suite.case_checks, runtime)
        runs = []
        for earlier in latest.values():
            new = plan.copy_of(earlier[0], eval, scorer.snapshot(), whole=True)
            alike = next(
                (each for each in earlier if (each.scoring(), each.checks) == (new.scoring(), new.checks)), None
            )
            runs.append(alike or new)
            if not alike:
                store.add_copy(new, earlier[0].id)
        runtime.cleanup.enter_context(store.database.lock([each.id for each in runs]))
        # A run that was made to stop early is not paid for to its end behind the user's back.
        ordinary = [(each, None) for each in runs if not (each.deciding and each.deciding.stop)]
        await _finish(ordinary, scorer, store, runtime, options)
    return runs


def notifier(options: JudgeOptions) -> Callable[[str], None]:
    return options.get("on_note") or (lambda note: print(note, file=sys.stderr))


@asynccontextmanager
async def working(folder: Path, store: Store, options: JudgeOptions) -> AsyncIterator[Runtime]:
    note = notifier(options)
    runtime = Runtime(folder, store, lambda text: note(store.secrets.hide(text)), batch=options.get("batch", False))
    if (ceiling := options.get("budget")) is not None:
        if not 0 <= ceiling < math.inf:
            raise InputError(f"--budget is a number of US dollars, 0 or more, and not {ceiling}.")
        runtime.budget = Budget(ceiling)
    async with runtime.cleanup:
        with closing(runtime.journal):
            yield runtime


def _user(eval: Eval, suite: Suite, runtime: Runtime) -> SimulatedUser | None:
    settings, has_goals = eval.file.user, "goal" in suite.columns.used.values()
    if settings is None:
        if has_goals:
            runtime.note("Cases have a `goal`, but the eval file has no `user` to pursue it, so none is simulated.")
        return None
    # Cases that were made in Python have no columns to go by.
    if not (has_goals or settings.query_is_goal or any('"goal":' in entry.case for entry in suite.entries())):
        raise InputError(
            f"{eval.place}, user: no case in {suite.name} has a `goal` for the simulated user. "
            "Add one, or set `query_is_goal: true` under `user`."
        )
    try:
        return SimulatedUser(settings, runtime)
    except InputError as error:
        raise InputError(f"{eval.place}, user: {error}") from None


async def _answerer(name: str, eval: Eval, user: SimulatedUser | None, runtime: Runtime) -> Answerer:
    try:
        return Answerer(await eval.agents[name].start(runtime), eval.agents[name], user)
    except InputError as error:
        raise InputError(runtime.secrets.hide(f"{eval.place}, agent '{name}': {error}")) from None


async def _finish(
    jobs: Sequence[tuple[Run, Answerer | None]],
    scorer: Scorer,
    store: Store,
    runtime: Runtime,
    options: JudgeOptions,
    referee: NewReferee | None = None,
) -> list[Run]:
    """Do what is left of these runs, all at once; or with a referee, as much as decides between them."""
    runs = [run for run, _ in jobs]
    answerers = {run.id: answerer for run, answerer in jobs}
    run_ids = list(answerers)
    total, done = sum(map(store.count_unfinished, run_ids)), 0
    on_progress = options.get("on_progress")

    def advance(step: int = 1) -> None:
        nonlocal done
        done += step
        if on_progress:
            on_progress(Progress(run_ids, done, total, runtime.journal.cost_usd))

    if runtime.budget:
        runtime.budget.spent += sum(store.calls.usage(run_id).cost_usd or 0 for run_id in run_ids)

    reasons: dict[str, str] = {}

    async def finish_items(run_id: str, items: Iterator[Item]) -> None:
        if reason := await work(items, answerers[run_id], scorer, runtime.journal, advance):
            store.set_stopped(run_id, reasons.setdefault(run_id, reason))

    async def finish(part: Part | Store) -> bool:
        await together(finish_items(run_id, part.unfinished(run_id)) for run_id in run_ids)
        return not reasons

    advance(0)
    async with activity.at_work(store, run_ids):
        if referee is None:
            await finish(store)
            return runs
        runs = await rounds.until_decided(store, runs, referee(store, runs), finish)
    # The versions go together, so what holds up one holds up all.
    for run_id in run_ids if reasons else ():
        store.set_stopped(run_id, reasons.get(run_id) or next(iter(reasons.values())))
    return runs
