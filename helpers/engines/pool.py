"""Sends tasks from a pool of threads: a few at first, more while they are accepted, and fewer after a rate limit."""

import logging
import time
from collections import deque
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from enum import Enum, auto

from ..core.errors import DreamError
from ..core.types import Reply, Usage
from .runner import Engine, Remote, Results, one_line
from .task import Task

FIRST_WIDTH = 4
ACCEPTED_SECONDS = 1.5  # a request is turned away at once, but its reply may take a minute
PAUSE_SECONDS, LONGEST_PAUSE = 1.0, 120.0  # a pause doubles with each one in a row
# No credit and a spend limit come as HTTP 400 or 429, like faults of other kinds, so only the words tell.
_NO_MONEY = ("credit balance", "spend limit", "usage limit", "billing", "budget has been exceeded")
_ADVICE = {
    401: "Check the key, or log in again",
    403: "Check the key or login, and its access to the model",
    404: "Check the model's name and the base URL",
    407: "Check the proxy's credentials",
}


class Trouble(Enum):
    BUSY = auto()  # a rate limit, or overload
    UNREACHABLE = auto()
    SERVER = auto()  # an error on the other side, which may be this request's alone
    REQUEST = auto()  # this request is at fault
    LOST = auto()  # the reply never came whole, but may have been paid for
    TIMEOUT = auto()  # it would take as long again, and be paid for again


MOST_PAUSES = {Trouble.BUSY: 8, Trouble.UNREACHABLE: 4, Trouble.SERVER: 3, Trouble.LOST: 3}  # with no reply between


class Setback(Exception):
    """A request failed, and others may still succeed. `retry_after` is the seconds that the server asked for."""

    def __init__(self, trouble: Trouble, message: str, retry_after: float | None = None) -> None:
        super().__init__(one_line(message))
        self.trouble, self.retry_after = trouble, retry_after


def failure(status: int, message: str, retry_after: float | None = None) -> DreamError | Setback:
    """What to raise for an HTTP error: a DreamError if every other request would fail the same way."""
    if status == 402 or any(words in message.lower() for words in _NO_MONEY):
        return DreamError(f"the API refused the run: {one_line(message)}. Add credit or raise the spend limit")
    if status in _ADVICE:
        return DreamError(f"the API refused the run: {one_line(message)}. {_ADVICE[status]}")
    if status in (429, 529):
        return Setback(Trouble.BUSY, message, retry_after)
    if status in (504, 524):
        return Setback(Trouble.LOST, message)
    if status >= 500 or status in (408, 409):
        return Setback(Trouble.SERVER, message, retry_after)
    return Setback(Trouble.REQUEST, message)


class Pace:
    """How many requests may be on their way, and when the next may leave."""

    def __init__(self, most: int) -> None:
        self.most = most
        self.width: float = min(FIRST_WIDTH, most)
        self.pauses = 0  # since the last reply
        self.paused_at = self.resume_at = -1.0
        self.was_limited = False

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
                    pause = max(self.pace.resume_at - time.monotonic(), 0)
                    while queue and not pause and len(sent) < int(self.pace.width):
                        task = queue.popleft()
                        sent[threads.submit(self.send, task)] = task, time.monotonic()
                    if not sent:
                        time.sleep(pause)
                    done = wait(sent, pause or ACCEPTED_SECONDS, FIRST_COMPLETED).done
                    if queue and not done and not pause:
                        self.pace.after_silence()
                    for future in done:
                        task, left_at = sent.pop(future)
                        try:
                            yield from future.result()
                            self.pace.after_reply()
                        except Setback as setback:
                            yield from self._recover(setback, task, left_at, queue)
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

    def _recover(self, setback: Setback, task: Task, left_at: float, queue: deque[Task]) -> Results:
        """A request that was turned away cost nothing, so it queues again without using up one of its attempts."""
        if setback.trouble in (Trouble.REQUEST, Trouble.TIMEOUT):
            yield Reply(task.id, str(setback), "timeout" if setback.trouble == Trouble.TIMEOUT else "failed")
            return
        if setback.trouble == Trouble.LOST:  # a proxy's time limit looks like this too, but does not strike at once
            yield Reply(task.id, str(setback), "timeout" if time.monotonic() - left_at > ACCEPTED_SECONDS else "lost")
        else:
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
        stop = "error" if len(queue) > FIRST_WIDTH else "failed"  # so many at once are an outage
        while queue:
            yield Reply(queue.popleft().id, str(setback), stop)
