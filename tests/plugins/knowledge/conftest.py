import pytest

from melian.sdk.text import front_matter
from tests.support.harness import eventually


class Notebook:
    def __init__(self, melian):
        self.melian, self.folder = melian, melian.home.root / "knowledge"

    def run(self, name, /, **args):
        return self.melian.command("knowledge", name, **args)

    def save(self, text, **args):
        return self.run("save", text=text, **args)

    def show(self, note):
        return self.run("show", note=str(note["id"]))

    def found(self, query):
        return [note["id"] for note in self.run("search", query=query)]

    def file(self, note):
        return front_matter.split((self.folder / note["path"]).read_text())

    def write(self, path, content):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_bytes(content if isinstance(content, bytes) else content.encode())

    def move(self, note, path):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / note["path"]).replace(self.folder / path)

    def configure(self, **settings):
        self.melian.configure(plugins={"knowledge": settings})

        def applied():
            self.melian.data("status")
            running = self.melian.daemon.registry.running.get("knowledge")
            return running and settings.items() <= running.settings.model_dump().items()

        eventually(applied)

    def until(self, condition):
        """Time passes meanwhile."""
        return eventually(lambda: self.melian.clock.advance(seconds=3) or condition())

    def settled(self):
        self.until(lambda: not self.run("status")["pending"])
        return self.run("list", limit=1_000)


@pytest.fixture
def book(unstarted):
    unstarted.configure(plugins={"knowledge": {"refine": False, "track_seconds": 20, "strategy_seconds": 20}})
    unstarted.start().indexed()
    return Notebook(unstarted)
