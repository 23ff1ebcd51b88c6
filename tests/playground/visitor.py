"""A person at the playground, who finds things by their roles and labels."""


class Visitor:
    def __init__(self, page):
        self.page = page
        self.faults = []
        self._origin = ""
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("dialog", lambda dialog: (self.faults.append("a dialog"), dialog.dismiss()))
        page.on("console", self._logged)
        page.on("request", self._requested)

    def reset(self):
        self.page.goto("about:blank")
        self.page.set_viewport_size({"width": 1280, "height": 800})
        self.page.emulate_media(color_scheme="light")
        self.faults.clear()

    def visit(self, url):
        self._origin = "/".join(url.split("/")[:3]) + "/"
        self.page.goto(url)

    def open(self, server, operation="search"):
        self.visit(f"{server.url}/#{operation}")
        self.page.get_by_role("button", name=operation.title(), exact=True).wait_for()

    def choose(self, group, value):
        self.page.get_by_role("radiogroup", name=group, exact=True).get_by_label(value, exact=True).check()

    def set(self, label, value):
        self.page.get_by_label(label, exact=True).fill(value)

    def unfold(self, text="More options"):
        self.page.locator("summary", has_text=text).first.click()

    def start(self, subject):
        self.subject.fill(subject)
        self.subject.press("Enter")

    def run(self, subject):
        """Run a request to its end, and give the heading of its outcome."""
        self.start(subject)
        return self.outcome()

    def outcome(self):
        self.page.locator("main [aria-busy=false]").wait_for(state="attached")
        return self.text(".verdict h2")

    def text(self, selector):
        return self.page.locator(selector).first.inner_text()

    def texts(self, selector):
        self.page.locator(selector).first.wait_for(state="attached")
        return self.page.locator(selector).all_text_contents()

    @property
    def subject(self):
        return self.page.locator(".subject").get_by_role("textbox")

    @property
    def fits_the_screen(self):
        return self.page.evaluate(
            "document.documentElement.scrollWidth <= document.documentElement.clientWidth"
        )

    def _logged(self, message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            self.faults.append(message.text)

    def _requested(self, request):
        if not request.url.startswith(self._origin):
            self.faults.append(f"a request to {request.url}")
