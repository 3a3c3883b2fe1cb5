"""Sends tasks from a pool of threads: a few at first, more while they are accepted, and fewer after a rate limit."""

import logging
import time
from collections import deque
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from ..core.errors import DreamError
from ..core.types import Reply, Usage
from .base import Engine, Remote, Results
from .faults import Setback, Trouble
from .task import Task

FIRST_WIDTH = 4
ACCEPTED_SECONDS = 1.5  # a request is turned away at once, but its reply may take a minute
PAUSE_SECONDS, LONGEST_PAUSE = 1.0, 120.0  # a pause doubles with each one in a row
MOST_PAUSES = {Trouble.BUSY: 8, Trouble.UNREACHABLE: 4, Trouble.SERVER: 3}  # in a row, with no reply between


class Pace:
    """How many requests may be on their way, and when the next may leave."""

    def __init__(self, most: int) -> None:
        self.most = most
        self.width: float = min(FIRST_WIDTH, most)
        self.pauses = 0  # since the last reply
        self.paused_at = self.resume_at = -1.0
        self.was_limited = False

    @property
    def pause(self) -> float:
        """The seconds until the next request may leave."""
        return max(self.resume_at - time.monotonic(), 0)

    def after_silence(self) -> None:
        """Nothing on its way has been turned away, so the width doubles, unless a limit has been met before."""
        if not self.was_limited:
            self.width = min(self.most, 2 * self.width)

    def after_reply(self) -> None:
        """The width doubles with each round of replies until a limit is met, and from then on grows by one."""
        self.width = min(self.most, self.width + (1 / self.width if self.was_limited else 1))
        self.pauses = 0

    def after_setback(self, setback: Setback) -> None:
        self.width = max(1, self.width / 2)
        pause = PAUSE_SECONDS * 2**self.pauses
        if setback.retry_after is not None:  # the server's word, though a short one lengthens if it keeps failing
            pause = max(setback.retry_after, pause / 20)
        self.pauses += 1
        self.paused_at = time.monotonic()
        self.resume_at = self.paused_at + min(pause, LONGEST_PAUSE)
        if setback.trouble == Trouble.BUSY and not self.was_limited:
            self.was_limited = True
            logging.getLogger(__name__).warning("Slowing down for a rate limit or overload: %s", setback)


class Pooled(Engine):
    """An engine that answers each task with one call, made in a thread."""

    def __init__(self, most: int) -> None:
        self.pace = Pace(most)

    def send(self, task: Task) -> tuple[Usage, Reply]:
        """Raises Setback, or DreamError if every other task would fail too."""
        raise NotImplementedError

    def run(self, tasks: list[Task], allowance: float, remote: Remote) -> Results:
        queue = deque(tasks)
        sent: dict[Future, tuple[Task, float]] = {}  # each with the time at which it left
        stopped: BaseException | None = None
        threads = ThreadPoolExecutor(self.pace.most)
        try:
            while sent or queue:
                try:
                    pause = self.pace.pause
                    while queue and not pause and len(sent) < int(self.pace.width):
                        task = queue.popleft()
                        sent[threads.submit(self.send, task)] = task, time.monotonic()
                    if not sent:
                        time.sleep(pause)
                    done = wait(sent, pause or ACCEPTED_SECONDS, FIRST_COMPLETED).done
                    if queue and not done and not pause:
                        self.pace.after_silence()
                    for future in done:
                        yield from self._receive(future, *sent.pop(future), queue)
                except (DreamError, KeyboardInterrupt) as error:
                    if isinstance(error, KeyboardInterrupt) and stopped:
                        raise
                    stopped = stopped or error
                if stopped:
                    queue.clear()  # but the replies on their way are paid for, so they are still collected
        finally:
            threads.shutdown(wait=False)
        if stopped:
            raise stopped

    def _receive(self, future: Future, task: Task, left_at: float, queue: deque[Task]) -> Results:
        try:
            results = future.result()
        except Setback as setback:
            yield from self._recover(setback, task, left_at, queue)
        else:
            self.pace.after_reply()
            yield from results

    def _recover(self, setback: Setback, task: Task, left_at: float, queue: deque[Task]) -> Results:
        """A request that was turned away cost nothing, so it queues again without using up one of its attempts."""
        if setback.trouble == Trouble.REQUEST:
            yield Reply(task.id, str(setback), "error")
            return
        queue.append(task)
        if left_at < self.pace.paused_at:
            return  # it left before the last pause, which has answered for it
        if self.pace.pauses < MOST_PAUSES[setback.trouble] and (setback.retry_after or 0) <= LONGEST_PAUSE:
            self.pace.after_setback(setback)
            return
        self.pace.pauses = 0
        if setback.trouble == Trouble.BUSY:
            raise DreamError(f"the rate limit or overload did not lift: {setback}. The next run picks up from here")
        if setback.trouble == Trouble.UNREACHABLE:
            raise DreamError(f"Claude could not be reached: {setback}")
        while queue:
            yield Reply(queue.popleft().id, str(setback), "error")
