import asyncio
import sqlite3
import threading
from contextlib import closing

import pytest

from melian.sdk import GiveUp
from melian.store import database
from melian.store.database import Store
from melian.store.migrations import backups, migrate
from melian.store.sqlite import open_copy


def migrated(folder, query="SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'versions'"):
    async def run():
        store = Store(folder / "melian.db")
        try:
            await migrate(store, "notes", folder)
            return [row[0] for row in await store.rows(query)]
        finally:
            await store.close()

    return asyncio.run(run())


def test_an_upgrade_backs_up_first_and_a_failing_one_changes_nothing(tmp_path):
    (tmp_path / "001_a.sql").write_text("CREATE TABLE a (x); INSERT INTO a VALUES ('kept') -- no newline")
    assert (migrated(tmp_path), backups(tmp_path / "melian.db")) == (["a"], [])
    (tmp_path / "002_b.sql").write_text("CREATE TABLE b (x); DELETE FROM a;")
    (tmp_path / "010_c.sql").write_text("CREATE TABLE oops (;")
    with pytest.raises(GiveUp, match="have not been changed"):
        migrated(tmp_path)
    (tmp_path / "002_b.sql").write_text("CREATE TABLE b (x);")
    (tmp_path / "010_c.sql").write_text("INSERT INTO b SELECT x FROM a; DROP TABLE a;")
    assert migrated(tmp_path, "SELECT x FROM b") == ["kept"]
    (backup,) = backups(tmp_path / "melian.db")
    with closing(sqlite3.connect(backup)) as copy:
        assert copy.execute("SELECT x FROM a").fetchall() == [("kept",)]


def test_a_database_from_a_newer_version_is_refused_and_left_alone(spawned):
    spawned.start().ask("hello")
    spawned.stop()
    spawned.sql("UPDATE versions SET version = 999 WHERE owner = 'core'")
    before = spawned.home.database.read_bytes()
    result = spawned.cli("ask", "hello")
    assert (result.returncode, "newer version" in result.stderr, "Traceback" in result.stderr) == (1, True, False)
    assert spawned.home.database.read_bytes() == before


def test_a_file_that_is_not_a_database_is_named(spawned):
    spawned.home.database.write_text("not a database " * 100)
    result = spawned.cli("status")
    assert (result.returncode, result.stderr.startswith(f"{spawned.home.database} is damaged")) == (1, True)


def test_search_works_on_a_sqlite_that_cannot_load_extensions(unstarted, monkeypatch):
    class Plain(database.sqlite3.Connection):
        enable_load_extension = property()

    connect = database.sqlite3.connect
    monkeypatch.setattr(database.sqlite3, "connect", lambda *args, **more: connect(*args, **more, factory=Plain))
    melian = unstarted.start()
    melian.call("archival_memory_insert", text="My dog is called Biscuit")
    melian.indexed()
    assert melian.sql("SELECT name FROM pragma_function_list WHERE name = 'vec_version'") == []
    assert "Biscuit" in melian.call("archival_memory_search", query="puppy")["result"]


def with_a_table(folder, work):
    async def run():
        store = Store(folder / "melian.db")
        try:
            await store.execute("CREATE TABLE t (x)")
            return await work(store)
        finally:
            await store.close()

    return asyncio.run(run())


def test_no_query_runs_on_the_event_loop(tmp_path):
    async def work(store):
        await store.run(lambda db: db.create_function("thread", 0, lambda: threading.current_thread().name))
        return await store.rows("SELECT thread()") + await store.execute("SELECT thread()")

    assert [row[0] for row in with_a_table(tmp_path, work)] == ["store_0", "store_0"]


def test_a_query_keeps_its_place_behind_what_the_thread_is_doing(tmp_path):
    async def work(store):
        go = threading.Event()
        slow = asyncio.create_task(store.transaction(lambda db: go.wait() and db.execute("INSERT INTO t VALUES (1)")))
        quick = asyncio.create_task(store.rows("SELECT x FROM t"))
        await asyncio.sleep(0)
        go.set()
        return [row[0] for row in (await asyncio.gather(slow, quick))[1]]

    assert with_a_table(tmp_path, work) == [1]


def test_a_write_waits_for_another_programs_lock_off_the_event_loop(tmp_path):
    async def work(store):
        # A second copy of SQLite in this process would not share its locks.
        with closing(open_copy(store.path)) as other:
            other.execute("BEGIN IMMEDIATE")
            insert = asyncio.create_task(store.execute("INSERT INTO t VALUES (1) RETURNING x"))
            await asyncio.sleep(0)
            assert not insert.done()
        return [row[0] for row in await insert]

    assert with_a_table(tmp_path, work) == [1]
