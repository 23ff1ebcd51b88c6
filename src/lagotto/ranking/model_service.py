"""The models as a service: one process runs them all, and callers share its threads fairly."""

import asyncio
import math
from collections import Counter
from pathlib import Path

from lagotto.context import RequestContext
from lagotto.metrics import QUEUE_DEPTH
from lagotto.ranking.model_loader import MAX_MB, ModelLoader
from lagotto.ranking.model_requests import CompareTexts
from lagotto.ranking.models import MULTILINGUAL, ModelUnavailable, RankingModel
from lagotto.runtime.health import Health, HealthState
from lagotto.runtime.process import STALL_SECONDS, ChildFailed, ChildProcess, ChildProgram
from lagotto.runtime.scheduling import FairSemaphore
from lagotto.runtime.tasks import cancel_all

_QUESTION = "Which dog finds truffles?"
_ANSWER = "The Lagotto Romagnolo is a dog that is bred to find truffles in the woods of northern Italy."
_IRRELEVANT = "The invoice is due on the last working day of the month."
_CALLERS_FOR_A_THREAD = 8  # about a second of work
_MAX_QUERY = 300  # characters


class ModelService:
    """Scores texts against a query, with whichever model is asked for."""

    def __init__(self, threads: int, model_dir: Path | None, ca_file: Path | None) -> None:
        program = ChildProgram(
            "the ranking process", "lagotto.ranking.model_worker", MAX_MB, threads, quiet=True
        )
        self._process = ChildProcess(program)
        self.loader = ModelLoader(self._process, model_dir, ca_file)
        self._slots = FairSemaphore(threads)
        self._callers: Counter[str] = Counter()  # calls under way, by request

    def is_overloaded_for(self, context: RequestContext) -> bool:
        is_new = context.id not in self._callers
        return is_new and len(self._callers) >= _CALLERS_FOR_A_THREAD * self._slots.size

    async def compare(
        self, model: RankingModel, query: str, texts: list[str], context: RequestContext
    ) -> list[float]:
        """A score for each text, by the deadline. Raises ModelUnavailable."""
        caller = Counter([context.id])
        self._callers += caller
        try:
            async with asyncio.timeout(context.time_left):
                await self.loader.wait_until_loaded(model)
                return await self._compare_in_batches(model, query[:_MAX_QUERY], texts, context)
        except TimeoutError:
            raise ModelUnavailable("time ran out") from None
        except ChildFailed as failure:
            raise ModelUnavailable(str(failure)) from None
        finally:
            self._callers -= caller

    async def check(self, model: RankingModel, context: RequestContext) -> Health:
        """Try a model, if it is on disk."""
        name = f"model {model.name}"
        if not self.loader.is_on_disk(model):
            return self._health_of_absent(name, model)
        try:
            answer, irrelevant = await self.compare(model, _QUESTION, [_ANSWER, _IRRELEVANT], context)
        except ModelUnavailable as error:
            return Health.of_error(name, error, "run `lagotto models`")
        if answer > irrelevant:
            return Health(name, "ok", "loads and ranks")
        return Health(name, "failed", "it loads, but its scores make no sense", "run `lagotto models`")

    async def aclose(self) -> None:
        await self.loader.aclose()
        await self._process.aclose()

    def _health_of_absent(self, name: str, model: RankingModel) -> Health:
        from huggingface_hub import constants

        if self.loader.home(model):
            return Health(
                name, "failed", "MODEL_DIR holds no model", "fill it with `lagotto models --to DIR`"
            )
        if not constants.HF_HUB_OFFLINE:
            fix = f"`lagotto models` fetches it now ({model.megabytes} MB)"
            return Health(name, "off", "downloaded at first need", fix)
        state: HealthState = "off" if model is MULTILINGUAL else "failed"
        return Health(
            name, state, "not on disk, and HF_HUB_OFFLINE is set", "run `lagotto models` without it"
        )

    async def _compare_in_batches(
        self, model: RankingModel, query: str, texts: list[str], context: RequestContext
    ) -> list[float]:
        """Small batches use every thread, and let other callers in between."""
        size = min(model.batch_size, math.ceil(len(texts) / self._slots.size)) or 1
        batches = [texts[at : at + size] for at in range(0, len(texts), size)]
        tasks = [asyncio.create_task(self._compare_batch(model, query, batch, context)) for batch in batches]
        try:
            scores = []
            for task in tasks:
                scores += await task
            return scores
        finally:
            cancel_all(tasks)

    async def _compare_batch(
        self, model: RankingModel, query: str, texts: list[str], context: RequestContext
    ) -> list[float]:
        with QUEUE_DEPTH.labels("rank").track_inprogress():
            await self._slots.acquire(context.id, context.priority)
        try:
            if not self.loader.is_loaded(model):
                raise ModelUnavailable("the ranking process stopped")
            request = CompareTexts(model.name, query, texts)
            reply = self._process.call(request, list[float], timeout=STALL_SECONDS)
        except BaseException:
            self._slots.release()
            raise
        # The thread stays busy even if this caller leaves, so the slot is held until the reply.
        reply.add_done_callback(lambda _: self._slots.release())
        return await asyncio.shield(reply)
