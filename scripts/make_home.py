"""Makes a lived-in home, and a backup of it, for later releases to open: `.venv/bin/python -m scripts.make_home`.

Run it once for each release. tests/homes/test_homes.py says what must be found there.
"""

import getpass
import os
import shutil
import socket
import sqlite3
import tempfile
import zipfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from melian.config.home import Home, model_cache
from melian.daemon.backup.writing import back_up
from melian.sdk.testing import Call, ScriptedModel
from tests.homes.life import END, mail_settings
from tests.support.harness import InProcess, eventually

PROJECT = Path(__file__).parent.parent
STAND_IN = "/home/sam/melian"
SKILL = "---\nname: sourdough\ndescription: Bake sourdough bread\n---\nFeed the starter with rye.\n"


def talk_at_length(melian, model):
    model.default = lambda request: (
        "They planned a walk on the Rota Vicentina."
        if request["messages"][0]["content"].startswith("Summarise")
        else "OK."
    )
    for day in range(1, 33):
        melian.ask(f"is stage {day} of the walk steep?", conversation="walk")
    eventually(lambda: melian.sql("SELECT 1 FROM conversations WHERE summary LIKE '%Vicentina%'"), "a summary")


def talk(melian, model):
    model.say(Call("tasks_add", {"title": "Renew the passport", "due": "1 March 2027"}), "It is on your list.")
    melian.ask("my passport runs out soon, so put that down 🛂")


def remember(melian, run):
    run("core_memory_update", section="home", text="Lives in Porto")
    run("archival_memory_insert", text="Sam's daughter Inês plays the cello")
    run("core_memory_update", section="home", text="Lives in Lisbon")
    run("spirit_evolve", trait="Answers in short sentences", category="format")
    said = {"id": "m1", "conversation": "old chat", "speaker": "Ana", "time": "2025-05-08T10:00"}
    melian.data("memory_import", messages=[said | {"text": "The spare key is under the geranium"}])


def keep_things(melian, run):
    run("tasks_add", title="Oat milk", list="shopping")
    run("tasks_complete", task="Oat milk")
    run("contacts_alias", alias="landlord", who="ana@example.org")
    melian.command("knowledge", "save", text="Lentil soup: 200 g red lentils, an onion. Simmer for 25 minutes. #winter")
    (manual := melian.home.workspace / "boiler.md").write_text("# Boiler\n\nThe gauge should show 1.5 bar when cold.\n")
    melian.command("library", "add", path=str(manual))
    (melian.home.root / "skills" / "sourdough").mkdir()
    (melian.home.root / "skills" / "sourdough" / "SKILL.md").write_text(SKILL)
    (melian.home.personality / "persona.md").write_text("You are Melian, and fond of herons.\n")


def pass_the_days(melian, run):
    run("create_job", when="every day at 8am", prompt="Water the basil", kind="reminder")
    for _ in range(2):
        melian.clock.advance(days=1)
        melian.deliveries(1)
    assert melian.clock.now() == END


def leave_things_open(melian, model, run):
    run("email_send", to="ana@example.org", subject="Keys", body="They are under the mat.")
    model.say(Call("shell_exec", {"command": "echo allowed"}))
    assert melian.ask("run the first check", conversation="chores").approval
    melian.ask("always", conversation="chores")
    model.say(Call("shell_exec", {"command": "echo waiting"}))
    assert melian.ask("run the second check", conversation="errand").approval


def live(root):
    with ScriptedModel() as model, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        melian = InProcess(root, model)
        melian.configure(plugins={"email": mail_settings(closed.getsockname()[1]), "knowledge": {"refine": False}})

        def run(tool, **args):
            assert (result := melian.call(tool, **args))["ok"], result

        melian.start()
        try:
            talk(melian, model)
            for part in (remember, keep_things, pass_the_days):
                part(melian, run)
            talk_at_length(melian, model)
            leave_things_open(melian, model, run)
            melian.indexed()
        finally:
            melian.stop()
    melian.configure(models={"light": [{"model": "openai/small", "api_base": "http://model.invalid/v1"}]})
    melian.configure(plugins={"email": mail_settings(993, "mail.invalid")})


def disown(home):
    """Takes out the log, and puts a made-up path in the place of the home's own."""
    shutil.rmtree(home.logs)
    for path in home.passing:
        path.unlink(missing_ok=True)
    with closing(sqlite3.connect(home.database, isolation_level=None)) as db:
        for (table,) in db.execute("SELECT name FROM sqlite_schema WHERE sql LIKE 'CREATE TABLE%'").fetchall():
            for (column,) in db.execute("SELECT name FROM pragma_table_info(?)", (table,)).fetchall():
                holds = f"""typeof("{column}") = 'text' AND instr("{column}", :root)"""
                names = {"root": str(home.root), "other": STAND_IN}
                if db.execute(f'SELECT 1 FROM "{table}" WHERE {holds}', names).fetchone():
                    db.execute(
                        f'UPDATE "{table}" SET "{column}" = replace("{column}", :root, :other) WHERE {holds}', names
                    )
        db.execute("VACUUM")


def refuse_traces(archive, traces):
    with zipfile.ZipFile(archive) as opened:
        for name in opened.namelist():
            if found := [trace for trace in traces if trace.encode() in opened.read(name)]:
                raise SystemExit(f"{name} holds {found}, so nothing was stored.")


def main():
    traces = [str(PROJECT), f"{Path.home()}/", f"/{getpass.getuser()}/", f"{getpass.getuser()}@", "hunter2"]
    with tempfile.TemporaryDirectory(prefix="melian-") as folder:
        scratch = Path(folder).resolve()
        kept = {"PATH": os.environ["PATH"], "HF_HOME": str(model_cache().parent.parent)}
        os.environ.clear()
        os.environ.update(kept, HOME=folder, MELIAN_LOCAL_SERVERS="", MAIL_PASSWORD="hunter2")
        os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
        home, made = Home(scratch / "home"), scratch / "made"
        live(home.root)
        disown(home)
        shutil.make_archive(str(made / "home"), "zip", home.root)
        back_up(home, made / "backup.zip", END)
        for archive in made.iterdir():
            refuse_traces(archive, [*traces, scratch.name])
        shutil.copytree(made, stored := PROJECT / "tests" / "homes" / version("melian"), dirs_exist_ok=True)
    print(f"Stored in {stored}.")


if __name__ == "__main__":
    main()
