"""The workers. They are processes, since a thread that runs too long cannot be stopped."""

import asyncio
import os
import pickle
import signal
import sys
from asyncio.subprocess import PIPE, Process
from collections import deque
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from oddsmith import limits
from oddsmith.errors import TooLarge
from oddsmith.web.answers import ApiCall
from oddsmith.web.replies import BadRequest, Reply
from oddsmith.web.watching import ModelVersion
from oddsmith.web.worker import SIZE

_READY = 2  # workers from the start, so that the page moves while one of its panels is worked out
_SLOW = 0.25  # seconds, after which a request no longer counts on finishing soon
_START_SECONDS = 120
Gone = Callable[[], Coroutine[Any, Any, bool]]


class Worker:
    def __init__(self, process: Process) -> None:
        self.process = process
        self.version = ""  # of the model that it holds

    @classmethod
    async def start(cls) -> "Worker":
        """It imports from where this process does, and never from the current folder."""
        path = os.pathsep.join(filter(None, sys.path))
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "oddsmith.web.worker"),
            stdin=PIPE,
            stdout=PIPE,
            env={**os.environ, "PYTHONPATH": path},
            start_new_session=True,  # Ctrl-C is for the server alone
            limit=sys.maxsize // 4,  # a paused pipe would hide the worker's end
        )
        return cls(process)

    async def ask(self, served: ModelVersion, question: ApiCall) -> Reply:
        questions, replies = self.process.stdin, self.process.stdout
        assert questions and replies
        pickled = None if self.version == served.version else served.pickled
        questions.write(pickle.dumps((pickled, question)))
        self.version = served.version
        (size,) = SIZE.unpack(await replies.readexactly(SIZE.size))
        reply: Reply = pickle.loads(await replies.readexactly(size))
        return reply

    def kill(self) -> None:
        # `process.kill` polls first, and so may take the exit status that asyncio is waiting for.
        if self.process.returncode is None:
            with suppress(OSError):
                os.kill(self.process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))


class Pool:
    """Requests are served in turn. It grows to one worker a core, and by one for each slow job."""

    def __init__(self, served: ModelVersion, seconds: float) -> None:
        self._served, self.seconds = served, seconds
        self._idle: list[Worker] = []  # the last has the most plans ready
        self._waiting: deque[asyncio.Future[Worker]] = deque()
        self._lives: set[asyncio.Task[None]] = set()
        self._slow = 0
        self._closed = False

    def open(self) -> None:
        self._grow()

    async def close(self) -> None:
        self._closed = True
        for life in self._lives:
            life.cancel()
        await asyncio.gather(*self._lives, return_exceptions=True)

    async def ask(self, served: ModelVersion, question: ApiCall, gone: Gone) -> Reply:
        """Raises TooLarge past the time limit. Slow work ends too once its client is `gone`."""
        self._served, queued = served, not self._idle
        worker = await self._take()
        if queued and await gone():
            self._offer(worker)
            raise BadRequest("the client has gone")
        job = asyncio.create_task(worker.ask(served, question))
        try:
            reply = await self._watch(job, gone)
        except BaseException:
            job.cancel()
            worker.kill()
            raise
        self._offer(worker)
        return reply

    async def _watch(self, job: asyncio.Task[Reply], gone: Gone) -> Reply:
        clock = asyncio.get_running_loop().time
        deadline = clock() + self.seconds
        await asyncio.wait([job], timeout=min(_SLOW, self.seconds))
        self._slow += 1
        try:
            while not job.done():
                if clock() >= deadline:
                    message = f"this takes more than the limit of {self.seconds:g} s for a request"
                    raise TooLarge(message, help="ask for less, or raise `--time-limit`")
                self._grow()
                await asyncio.wait([job], timeout=_SLOW)
                if not job.done() and await gone():
                    raise BadRequest("the client has gone")
            return job.result()
        except asyncio.IncompleteReadError:
            raise BadRequest("the calculation was stopped", "try again", 503) from None
        finally:
            self._slow -= 1

    async def _take(self) -> Worker:
        if self._idle:
            return self._idle.pop()
        if len(self._waiting) >= limits.REQUESTS_WAITING:
            raise BadRequest("too many requests are waiting", "try again in a moment", 503)
        turn: asyncio.Future[Worker] = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        self._grow()
        return await turn

    def _offer(self, worker: Worker) -> None:
        while self._waiting:
            if not (turn := self._waiting.popleft()).done():
                return turn.set_result(worker)
        return self._idle.append(worker)

    def _grow(self) -> None:
        quick = min(os.cpu_count() or 1, 1 + len(self._waiting))
        wanted = min(max(_READY, quick + self._slow), limits.REQUESTS_AT_WORK)
        while len(self._lives) < wanted and not self._closed:
            self._lives.add(life := asyncio.create_task(self._live()))
            life.add_done_callback(self._ended)

    def _ended(self, life: asyncio.Task[None]) -> None:
        self._lives.discard(life)
        if not life.cancelled() and life.exception():
            # Starting another at once would fail too, and for ever. The next request tries again.
            while self._waiting and not self._lives:
                if not (turn := self._waiting.popleft()).done():
                    turn.set_exception(BadRequest("cannot start a process to work in", None, 503))
        else:
            self._grow()

    async def _live(self) -> None:
        """Start a worker, offer it once it has the model, and clear up when it ends."""
        worker = await Worker.start()
        try:
            greeting = ApiCall("api", "show", b"", limits.MEMORY)
            # Python 3.11's `wait_for` loses a cancellation that comes along with the reply.
            async with asyncio.timeout(_START_SECONDS):
                await worker.ask(self._served, greeting)
            self._offer(worker)
            await worker.process.wait()
        finally:
            if worker in self._idle:
                self._idle.remove(worker)
            worker.kill()
            await worker.process.wait()
