"""Calls in flight, on an event loop of their own, so that all other code can be synchronous.

That loop is in another thread, so this also works in a notebook, whose own loop is running.
"""

import asyncio
import inspect
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from typing import Any, Generic, TypeVar

from streetpanel.agents.backends.remote import ChatBackend, ChatReply, ChatRequest

Tag = TypeVar("Tag")
# Replies that arrive this close together are stored in one transaction.
_GATHERING_SECONDS = 0.02


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """One for the process: LangChain shares clients between models, and each is tied to a loop."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="streetpanel calls", daemon=True).start()
    return loop


class Transport(Generic[Tag]):
    def __init__(self, backend: ChatBackend, timeout: float) -> None:
        self._backend, self._timeout = backend, timeout
        self._tasks: set[asyncio.Task[None]] = set()
        self._arrived: queue.SimpleQueue[list[tuple[Tag, ChatReply | Exception]]] = (
            queue.SimpleQueue()
        )
        self._gathered: list[tuple[Tag, ChatReply | Exception]] = []
        self._timer: asyncio.TimerHandle | None = None

    def send(self, calls: list[tuple[Tag, ChatRequest]]) -> None:
        def start() -> None:
            self._tasks.update(asyncio.create_task(self._call(*call)) for call in calls)

        if calls:
            _loop().call_soon_threadsafe(start)

    def receive(self, until: float) -> list[tuple[Tag, ChatReply | Exception]]:
        """Whatever has ended, waiting for the first up to a time on the monotonic clock."""
        ended = []
        with suppress(queue.Empty):
            ended += self._arrived.get(timeout=max(0.0, until - time.monotonic()))
            while True:
                ended += self._arrived.get_nowait()
        return ended

    def close(self) -> None:
        async def close() -> None:
            for task in (unfinished := list(self._tasks)):
                task.cancel()
            await asyncio.gather(*unfinished, return_exceptions=True)
            if hasattr(self._backend, "aclose"):
                await self._backend.aclose()

        asyncio.run_coroutine_threadsafe(close(), _loop()).result()

    async def _call(self, tag: Tag, request: ChatRequest) -> None:
        result: ChatReply | Exception
        try:
            async with asyncio.timeout(self._timeout):
                result = _as_reply(await self._complete(request))
        except Exception as error:
            result = error
        self._tasks.discard(asyncio.current_task())
        self._gathered.append((tag, result))
        if not self._tasks:
            self._deliver()
        elif self._timer is None:
            self._timer = _loop().call_later(_GATHERING_SECONDS, self._deliver)

    async def _complete(self, request: ChatRequest) -> Any:
        complete: Callable[[ChatRequest], Any] = self._backend.complete
        if inspect.iscoroutinefunction(complete):
            return await complete(request)
        result = await asyncio.wrap_future(_in_own_thread(complete, request))
        return await result if inspect.isawaitable(result) else result

    def _deliver(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._arrived.put(self._gathered)
        self._gathered, self._timer = [], None


def _in_own_thread(complete: Callable[[ChatRequest], Any], request: ChatRequest) -> Future[Any]:
    """Not a pool: a call that hangs past its timeout would hold up others, and Python's exit."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()

    def call() -> None:
        try:
            future.set_result(complete(request))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=call, daemon=True).start()
    return future


def _as_reply(result: object) -> ChatReply:
    if isinstance(result, str):
        return ChatReply(result)
    if isinstance(result, ChatReply):
        return result
    raise TypeError(f"complete() must return text or a ChatReply, not {type(result).__name__}")
