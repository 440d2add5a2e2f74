"""Runs tasks here, in local processes or on a Dask cluster, with the same results."""

import signal
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from threadpoolctl import threadpool_limits

from cureport.errors import InputError, is_storage_error
from cureport.execution.cluster import LOOPBACK, connect, is_encrypted


@dataclass(frozen=True)
class Failure:
    """Stands in for the result of a task that raised, so that it costs no other task its own."""

    error: BaseException

    def __str__(self) -> str:
        return f"{type(self.error).__name__}: {self.error}"


def attempt(task: Callable[[], Any]) -> Any:
    # One thread, since the last digits of a matrix product depend on how it is shared out.
    with threadpool_limits(1):
        try:
            return task()
        except Exception as error:
            return Failure(error)


def run_here[Key: Hashable](
    tasks: Mapping[Key, Callable[[], Any]], quick: Collection[Key]
) -> Iterator[tuple[Key, Any]]:
    """Quick tasks run in a second thread. The rest stay in this one, where Ctrl-C can stop them."""
    # The limit is the whole process's, so one task must not lift it as it ends while another still runs.
    with threadpool_limits(1), ThreadPoolExecutor(1) as thread:
        aside = {key: thread.submit(attempt, tasks[key]) for key in quick}
        yield from ((key, attempt(task)) for key, task in tasks.items() if key not in aside)
        yield from ((key, future.result()) for key, future in aside.items())


def ignore_interrupts() -> None:
    """Ctrl-C reaches every process. The parent alone answers it, and stops its workers."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


class Workers:
    """A context manager. Processes start only once there is more than one task to share among them."""

    def __init__(self, jobs: int | None = None, scheduler: str | None = None, allow_unencrypted: bool = False) -> None:
        import loky

        if jobs is not None and jobs < 1:
            raise InputError(f"The number of jobs is {jobs}. It must be 1 or more.")
        self.jobs: int = jobs or min(loky.cpu_count(), 8)
        self.pool: Any = None
        self.client = connect(scheduler, allow_unencrypted) if scheduler else None
        # A worker that joins later from another machine must not be sent rows in the clear either.
        self.hosts = None if not scheduler or allow_unencrypted or is_encrypted(scheduler) else LOOPBACK

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: Any) -> None:
        self.stop_pool()
        if self.client:
            self.client.close()

    def stop_pool(self) -> None:
        if self.pool:
            self.pool.shutdown(kill_workers=True)
            self.pool = None

    def local_pool(self) -> Any:
        import loky

        threads = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")
        self.pool = self.pool or loky.ProcessPoolExecutor(self.jobs, initializer=ignore_interrupts, env=threads)
        return self.pool

    def run[Key: Hashable](
        self, tasks: Mapping[Key, Callable[[], Any]], here: bool = False, quick: Collection[Key] = ()
    ) -> Iterator[tuple[Key, Any]]:
        """Each task's result or Failure, as it finishes.

        `here` says that the tasks would not repay starting processes, and `quick` which of them take only moments.
        """
        if self.client:
            finished = self.run_on_cluster(tasks)
        elif here or self.jobs == 1 or not tasks:
            finished = run_here(tasks, quick if self.jobs > 1 else ())
        else:
            finished = self.run_in_pool(tasks)
        for key, result in finished:
            if isinstance(result, Failure) and is_storage_error(result.error):
                raise result.error  # it is no one task's failure, and every other would meet it
            yield key, result

    def run_in_pool[Key: Hashable](self, tasks: Mapping[Key, Callable[[], Any]]) -> Iterator[tuple[Key, Any]]:
        pool = self.local_pool()
        futures = {pool.submit(attempt, task): key for key, task in tasks.items()}
        lost = {}
        for future in as_completed(futures):
            key = futures.pop(future)
            try:
                yield key, future.result()
            except BrokenExecutor as error:
                lost[key] = error
        if lost:
            self.stop_pool()
        # A process that dies takes every unfinished task with it, so each gets one more try, alone.
        for key, cause in lost.items():
            yield from self.run_in_pool({key: tasks[key]}) if len(tasks) > 1 else [(key, Failure(cause))]

    def run_on_cluster[Key: Hashable](self, tasks: Mapping[Key, Callable[[], Any]]) -> Iterator[tuple[Key, Any]]:
        import distributed

        client: Any = self.client
        futures = {client.submit(attempt, task, pure=False, workers=self.hosts): key for key, task in tasks.items()}
        for future in distributed.as_completed(futures, loop=client.loop):
            key = futures.pop(future)
            try:
                result = future.result()
            except distributed.KilledWorker as error:
                result = Failure(error)
            except (distributed.CancelledError, OSError) as error:
                raise InputError(
                    "The connection to the Dask scheduler was lost. Finished fits are kept: restart it and run again."
                ) from error
            yield key, result

    def map_and_stop(self, function: Callable[..., Any], *iterables: Iterable[Any]) -> list[Any]:
        """As `map`, in local processes, which then stop to leave their memory to Quarto. It raises any failure."""
        tasks = {index: partial(function, *arguments) for index, arguments in enumerate(zip(*iterables, strict=True))}
        alone = self.jobs == 1 or len(tasks) < 2
        results = {index: attempt(task) for index, task in tasks.items()} if alone else dict(self.run_in_pool(tasks))
        self.stop_pool()
        return [raised(results[index]) for index in tasks]


def raised(result: Any) -> Any:
    if isinstance(result, Failure):
        raise result.error
    return result
