"""Tasks that outlive the call that started them."""

import asyncio
from collections.abc import Coroutine, Iterable
from typing import Any, TypeVar

T = TypeVar("T")


class TaskSet:
    """Background tasks with one owner, who stops them when it closes.

    asyncio holds tasks only weakly, so something must keep each until it ends. A task's failure is for
    whoever awaits it, and is not logged.
    """

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[Any]] = set()

    def __len__(self) -> int:
        return len(self._tasks)

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._keep(task)
        return task

    def add_current(self) -> None:
        """Take in the running task, which someone else started."""
        task = asyncio.current_task()
        assert task is not None
        self._keep(task)

    async def join(self) -> None:
        """Wait until every task has ended, those that start meanwhile too."""
        while self._tasks:
            await asyncio.wait(self._tasks)

    async def aclose(self) -> None:
        """Cancel the tasks, and wait for them to end."""
        cancel_all(self._tasks)
        await self.join()

    def _keep(self, task: asyncio.Task[Any]) -> None:
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(ignore_failure)


def ignore_failure(task: asyncio.Future[Any]) -> None:
    """A done callback that keeps asyncio from logging the failure of a task that nobody awaits."""
    if not task.cancelled():
        task.exception()


def cancel_all(tasks: Iterable[asyncio.Future[Any]]) -> None:
    """Cancel tasks whose outcome no longer matters, without waiting for them."""
    for task in tasks:
        task.add_done_callback(ignore_failure)
        task.cancel()
