"""What the owner does in one turn. Each activity checks that it worked, so that a year of errors cannot pass."""

import itertools
import re
from collections import Counter
from datetime import timedelta

from PIL import Image, ImageDraw

from melian.sdk.testing import Call
from tests.system.months.diary import DAY, ZONE, Job, instant
from tests.system.months.model import JOB_TEXTS

PEOPLE = ["sister", "brother", "neighbour", "dentist", "cousin", "landlord", "plumber", "niece", "tutor", "barber"]
TOWNS = ["Porto", "Braga", "Faro", "Evora", "Coimbra", "Aveiro", "Sintra", "Tavira", "Viseu", "Leiria", "Tomar"]
THINGS = ["bicycle", "kettle", "piano", "lantern", "hammock", "canoe", "telescope", "teapot", "ladder", "carpet"]
THINGS += ["camera", "easel", "trellis", "beehive", "mirror", "stove", "guitar", "compass", "awning", "loom"]
SORTS = ["old", "green", "wooden", "borrowed", "spare", "heavy", "striped", "folding", "antique", "small", "dented"]
MANNERS = ["keep replies short", "use metric units", "skip the greeting", "write plainly", "give one example"]
REMARKS = [
    "I saw a {thing} in {town} with my {person}",
    "what would a {thing} cost in {town}?",
    "how do I look after a {thing}?",
    "is {town} a good place for a quiet weekend?",
    "I wonder whether my {person} would like a {thing}",
    "the {thing} from {town} turned out better than I expected",
    "thanks, that helps",
]
ANSWERS = [
    "A {thing} lasts for years if it stays dry.",
    "Many people in {town} would agree.",
    "Your {person} may know more about that.",
    "It depends on the season, and on the state of the {thing}.",
]


class Owner:
    def __init__(self, machine, model, diary, random):
        self._machine, self._model, self._diary, self._random = machine, model, diary, random
        self.conversation = "main"
        self.done = Counter()
        self.turns = 0
        self.mishaps = []
        self._tasks = []
        self._names = ("Zo" + "".join(each) for each in itertools.product(["ba", "ke", "li", "ru", "po"], repeat=6))
        self.habits = {
            self.chat: 520,
            self.keep_tasks: 110,
            self.ask_what_is_on: 50,
            self.set_reminder: 35,
            self.tell_a_fact: 50,
            self.correct_manner: 4,
            self.change_core_memory: 4,
            self.take_a_note: 30,
            self.look_something_up: 90,
            self.page_through_a_result: 15,
            self.write_a_file: 15,
            self.run_a_command: 20,
            self.leave_a_question: 5,
            self.attach_text: 12,
            self.attach_a_photo: 2,
            self.make_a_document: 2,
            self.use_a_command: 10,
        }
        rows = (self._fill("The {thing} went to {town}.") for _ in range(3_000))
        (machine.home.workspace / "ledger.txt").write_text("\n".join(rows))

    def act(self, habit=None):
        habit = habit or self._random.choices(list(self.habits), list(self.habits.values()))[0]
        try:
            habit()
        except AssertionError as error:
            self.mishaps.append(f"{self._machine.now}, {habit.__name__}: {str(error)[:1_000]}")
        self.done[habit.__name__] += 1

    def schedule(self, kind, words, occurrences):
        name, sort = next(self._names), "reminder" if kind == "reminder" else "prompt"
        result = self._machine.call("create_job", when=words, prompt=JOB_TEXTS[kind].format(name), kind=sort)
        assert result["ok"], result
        self._note_job(kind, name, occurrences)

    def resume_jobs(self):
        for job in [job for job in self._diary.jobs if job.paused]:
            self._say(f"resume job {job.id}", using="resume_job")
            self._diary.resume(job, self._machine.now)

    def chat(self):
        self._say(self._fill(self._random.choice(REMARKS)))

    def keep_tasks(self):
        if len(self._tasks) > self._random.randrange(10, 30):
            self._use("that one is behind me", "tasks_complete", task=self._tasks.pop(0))
        elif (title := self._fill("mend the {thing} for {town}")) not in self._tasks:
            self._tasks.append(title)
            if self._random.random() < 0.5:
                self._say(f"add {title} to my tasks", using="tasks_add")
            else:
                self._use(f"I ought to {title} some time", "tasks_add", title=title)

    def ask_what_is_on(self):
        text, tool = self._random.choice([("what's on my list", "tasks_list"), ("show my reminders", "list_jobs")])
        self._say(text, using=tool)

    def set_reminder(self):
        now, name, minutes = self._machine.now, next(self._names), self._random.randrange(5, 600)
        tomorrow = instant(now.astimezone(ZONE).date() + DAY, 10, 30)
        words, due = self._random.choice(
            [(f"in {minutes} minutes", now + timedelta(minutes=minutes)), ("tomorrow at 10:30am", tomorrow)]
        )
        self._say(f"remind me {words} to {JOB_TEXTS['reminder'].format(name)}", using="create_job")
        self._note_job("reminder", name, [due])

    def tell_a_fact(self):
        fact = self._fill(self._random.choice(["My {person} lives in {town}", "My {person} owns a {thing}"]))
        if self._random.random() < 0.5:
            self._say(fact)
        else:
            self._use(f"Something to bear in mind. {fact}", "archival_memory_insert", text=fact)

    def correct_manner(self):
        self._say(f"Please always {self._random.choice(MANNERS)}")

    def change_core_memory(self):
        text = self._fill("Restoring a {thing} in {town}")
        self._use(f"My main project has changed: {text}", "core_memory_update", section="project", text=text)

    def take_a_note(self):
        self._say(self._fill("note: the {thing} in {town} belongs to my {person}"), using="knowledge_save")

    def look_something_up(self):
        tool = self._random.choice(["recall_memory_search", "archival_memory_search", "knowledge_search"])
        thing = self._fill("{thing}")
        self._use(f"did I ever mention the {thing}?", tool, query=thing)

    def page_through_a_result(self):
        def next_page(request):
            more = re.search(r"read_result\(id=(\d+), page=2\)", request["messages"][-1]["content"])
            return Call("read_result", {"id": int(more[1]), "page": 2})

        reading = Call("read_file", {"path": "ledger.txt", "lines": 2_000})
        self._say("go through the ledger for me", reading, next_page, using="read_result")

    def write_a_file(self):
        path, content = f"plan-{self._random.randrange(10)}.txt", self._prose(40)
        self._use(f"put that plan in {path}", "write_file", path=path, content=content)

    def run_a_command(self):
        command = self._random.choice(["wc -l ledger.txt", "sort ledger.txt > $(mktemp)", "sleep 600 & echo begun"])
        if self._random.random() < 0.8:
            self._use("try that in the shell", "shell_exec", command=command)
        else:
            self._say("try that in the shell", Call("shell_exec", {"command": command}), answer="no")

    def leave_a_question(self):
        reply = self._say("tidy the workspace", Call("shell_exec", {"command": "touch unapproved"}), answer=None)
        assert reply.approval, reply

    def attach_text(self):
        (path := self._machine.user / "letter.txt").write_text(self._prose(self._random.choice([10, 100, 2_000])))
        self._say("what do you make of this?", attach=[str(path)])

    def attach_a_photo(self):
        photo = Image.new("RGB", (600, 200), "white")
        ImageDraw.Draw(photo).text((20, 70), self._fill("{thing}"), "black", font_size=40)
        photo.save(path := self._machine.user / "label.png")
        self._say("what does this label say?", attach=[str(path)])

    def make_a_document(self):
        form, content = self._random.choice(["pdf", "docx", "pptx"]), f"# Plan\n{self._prose(10)}"
        self._use(f"make that into a {form} document", "create_document", name="Plan", format=form, content=content)

    def use_a_command(self):
        self._say(self._random.choice(["/new", "/status"]))

    def _use(self, said, tool, /, **args):
        self._say(said, Call(tool, args), using=tool)

    def _say(self, text, *steps, using=None, answer="yes", **fields):
        self._model.plan.clear()
        self._model.plan.extend([*steps, self._prose(self._random.choices([1, 2, 9], [70, 25, 5])[0])])
        reply = self._ask(text, **fields)
        if reply.approval and answer:
            self.done[f"answer {answer}"] += 1
            reply = self._ask(f"{answer} {reply.approval['id']}")
        self._model.plan.clear()
        assert not using or any(each["name"] == using and each["ok"] for each in reply.results), (text, reply)
        return reply

    def _ask(self, text, **fields):
        self.turns += 1
        reply = self._machine.ask(text, conversation=self.conversation, **fields)
        assert not reply.error, (text, reply)
        return reply

    def _note_job(self, kind, name, occurrences):
        [row] = self._machine.sql("SELECT id FROM job WHERE instr(text, ?)", name)
        self._diary.jobs.append(Job(row["id"], kind, name, list(occurrences)))

    def _prose(self, sentences):
        return " ".join(self._fill(self._random.choice(ANSWERS)) for _ in range(sentences))

    def _fill(self, text):
        pick = self._random.choice
        return text.format(thing=f"{pick(SORTS)} {pick(THINGS)}", town=pick(TOWNS), person=pick(PEOPLE))
