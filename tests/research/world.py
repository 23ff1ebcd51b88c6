"""Everything that a real server needs for research, on loopback: pages, an engine and a model."""

import threading
from contextlib import ExitStack, contextmanager

from tests.llm.server import ModelServer
from tests.research.researcher import PAGES, researcher, task_of
from tests.support.searxng import Searxng, hit
from tests.support.server import wait_for
from tests.support.site import Site, article, prose


class World(ExitStack):
    def __init__(self):
        super().__init__()
        self.site = self.enter_context(Site())
        self.engine = self.enter_context(Searxng())
        self.model = self.enter_context(ModelServer())
        self.model.reply = researcher
        self.engine.hits = [
            hit(self.site.add(f"/{name}", article(title, text, prose(name))), title, text)
            for name, (title, text) in PAGES.items()
        ]
        self.engine.hits.append(hit(self.site.url("/gone"), "Truffles found", "What truffles cost."))
        self.settings = {"searxng_url": self.engine.origin, "answer_base_url": self.model.url}

    @property
    def tasks(self):
        """What the model was asked to do, in order."""
        return [task_of(asked) for asked in self.model.asked]

    @property
    def queries(self):
        return sorted(search["q"] for search in self.engine.searches if search.get("pageno", "1") == "1")

    @contextmanager
    def stuck_writing(self):
        """The model hangs over any report until the block ends. Gives a function that waits for that."""
        released, reached = threading.Event(), threading.Event()

        def reply(asked):
            said = researcher(asked)
            if task_of(asked) == "write":
                said.after = released
                reached.set()
            return said

        self.model.reply = reply
        try:
            yield lambda: wait_for(reached.is_set, 90)
        finally:
            self.model.reply = researcher
            released.set()


def outcome(server, job, key="k"):
    """The job's body once it has ended."""

    def ended():
        response = look(server, job, key)
        assert response.status_code in (200, 202, 503), response.text
        return response.status_code == 200 and response.json()

    return wait_for(ended, 90)


def look(server, job, key="k"):
    return server.http.get(f"/research/{job}?include_usage=true", headers={"Authorization": f"Bearer {key}"})
