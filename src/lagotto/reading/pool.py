"""The server's way to read a page: in a child process, which a deadline really stops."""

from lagotto.context import RequestContext
from lagotto.errors import Unreadable
from lagotto.metrics import QUEUE_DEPTH
from lagotto.reading.request import MAX_READ_SECONDS, ReadRequest
from lagotto.runtime.health import Health
from lagotto.runtime.process import ChildFailed, ChildProgram
from lagotto.runtime.process_pool import ProcessPool
from lagotto.runtime.system import usable_cpus
from lagotto.types import Document, ReadOptions

MAX_QUEUED_BYTES = 512 << 20
_HEAVY_BYTES = 400_000  # any higher gains a little throughput, and small pages wait half as long again
_BACKLOG = 8  # pages that wait, for each process
_SAMPLE = "The Lagotto Romagnolo is a dog that is bred to find truffles in the woods of northern Italy."
_EXPLANATIONS = {
    "start": "no reading process could start; see the server's log",
    "crash": "the page crashed its reader, or took more memory than WORKER_MAX_MB allows",
    "stall": f"the page takes more than {MAX_READ_SECONDS} s to read",
    "memory": "reading the page takes more memory than WORKER_MAX_MB allows",
}


class ReaderPool:
    """The processes that turn responses into documents."""

    def __init__(self, size: int | None, max_mb: int) -> None:
        self.size = size or max(2, usable_cpus())
        program = ChildProgram("a reading process", "lagotto.reading.worker", max_mb)
        self._processes = ProcessPool(program, self.size, timed_as="read")
        self._queued_bytes = 0
        QUEUE_DEPTH.labels("read").set_function(lambda: self._processes.waiting)

    def warm(self, count: int = 1) -> None:
        """Start processes ahead of need."""
        self._processes.warm(count)

    async def room(self, context: RequestContext) -> None:
        """Wait out a backlog. Fetching into one only makes pages that time out unread."""
        await self._processes.wait_out_backlog(context, _BACKLOG)

    async def read(
        self,
        body: bytes,
        content_type: str,
        url: str,
        options: ReadOptions,
        *,
        cut: bool,
        context: RequestContext,
    ) -> Document:
        """Cancelling this stops the work. The deadline only tells a long file when to settle for a part."""
        heavy = len(body) > _HEAVY_BYTES
        if heavy and self._queued_bytes > MAX_QUEUED_BYTES:
            raise Unreadable("the server has too many large pages waiting to be read; try again shortly")
        request = ReadRequest(body, content_type, url, options, cut, context.deadline)
        self._queued_bytes += len(body)
        try:
            return await self._processes.call(
                request, Document, context, timeout=MAX_READ_SECONDS, heavy=heavy
            )
        except ChildFailed as failure:
            unforeseen = f"the page could not be read ({failure.error_name})"
            raise Unreadable(_EXPLANATIONS.get(failure.kind, unforeseen)) from None
        finally:
            self._queued_bytes -= len(body)

    async def check(self, context: RequestContext) -> Health:
        """Read a sample page."""
        page = f"<title>Dogs</title><article><p>{_SAMPLE}</p></article>".encode()
        url = "https://example.com/"  # only names the page: nothing is fetched
        document = await self.read(page, "text/html", url, ReadOptions(), cut=False, context=context)
        if _SAMPLE not in document.content:
            raise Unreadable("a worker lost the text of a sample page")
        return Health("reading", "ok", f"a sample page was read; up to {self.size} workers")

    async def aclose(self) -> None:
        await self._processes.aclose()
