"""Decides which tasks need running, where, and in what order. `build`, `fit` and `simulate` all go through it."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from cureport.execution.cache import Cache
from cureport.execution.workers import Failure, Workers
from cureport.progress import Progress

LIGHT = 15_000  # a cost below which starting processes would take longer than it saves


@dataclass(frozen=True)
class Task:
    function: Callable[..., Any]
    key: str | None = None  # the cache keeps its result under this, as soon as it arrives
    cost: float = 0.0  # about the rows of data that it samples over
    # If only this attribute of the result may be kept, the task always runs, and is given what was kept, by that name.
    keeps: str | None = None
    threaded: bool = False  # it takes `cores`
    quick: bool = False  # it ends so soon that Ctrl-C can wait for it
    compiles: str | None = None  # what it must compile first, if anything


@dataclass(frozen=True)
class Scheduler:
    workers: Workers
    cache: Cache
    progress: Progress

    def run[Name: Hashable](self, tasks: Mapping[Name, Task], description: str) -> dict[Name, Any]:
        """Each task's result, or its Failure."""
        kept = {name: found for name, task in tasks.items() if task.key and (found := self.cache.get(task.key))}
        results = {name: found for name, found in kept.items() if not tasks[name].keeps}
        if results:
            self.progress.say(f"{len(results):,} of {len(tasks):,} tasks were done in an earlier run.")
        # Those that cost nothing may still take a while; then the longest first, so that none runs on alone at the end.
        order = sorted(
            (name for name in tasks if name not in results), key=lambda k: (tasks[k].cost > 0, -tasks[k].cost)
        )
        pioneers = {tasks[name].compiles: name for name in reversed(order) if tasks[name].compiles}
        if compiling := bool(pioneers) and not self.workers.client:
            self.progress.say("Compiling the sampler. This happens once, and takes under a minute.")
        costs = [tasks[name].cost for name in order if tasks[name].cost]
        here = not self.workers.pool and (len(costs) <= 1 or sum(costs) < LIGHT)
        # Cores that no other task needs go to a fit's chains.
        cores = 1 if self.workers.client else max(self.workers.jobs // (1 if here else len(costs) or 1), 1)

        def ready(name: Name) -> Callable[[], Any]:
            task = tasks[name]
            given = ({"cores": cores} if task.threaded else {}) | ({task.keeps: kept.get(name)} if task.keeps else {})
            return partial(task.function, **given)

        functions = {name: ready(name) for name in (*pioneers.values(), *order)}
        finished = self.workers.run(functions, here, quick=[name for name in order if tasks[name].quick])
        for name, result in self.progress.track(finished, len(order), description) if order else ():
            results[name], task = result, tasks[name]
            if task.key and name not in kept and not isinstance(result, Failure):
                self.cache.put(task.key, getattr(result, task.keeps) if task.keeps else result)
        if compiling:
            self.workers.stop_pool()  # a process that has compiled keeps up to 400 MB more
        return results
