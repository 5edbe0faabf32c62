"""Real engines for tests: a PostgreSQL server on loopback, and the same small database in each of the three."""

import os
import pwd
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path

import pytest

from support import write_lines

ENGINES = ("sqlite", "duckdb", "postgres")
PASSWORD = "correct-horse-battery"
PUBLIC = os.environ.get("TABLE_EVALS_DATABASES")
SHOP = """
CREATE TABLE staff (id INTEGER PRIMARY KEY, first_name TEXT, last_name TEXT, pin TEXT, extension TEXT);
CREATE TABLE sales (
    id INTEGER PRIMARY KEY, staff_id INTEGER REFERENCES staff (id), genre TEXT, day DATE, total DECIMAL(8, 2), note TEXT
);
CREATE VIEW big_sales AS SELECT * FROM sales WHERE total > 10;
INSERT INTO staff VALUES
    (1, 'Jane', 'Peacock', 'secret-1', '120'), (2, 'Omar', 'Diaz', 'secret-2', '95'),
    (3, 'Li', 'Wen', 'secret-3', '08');
INSERT INTO sales VALUES
    (1, 1, 'Rock', '2022-01-05', 20.10, ''), (2, 1, 'Rock', '2022-01-20', 6.55, NULL),
    (3, 2, 'Latin', '2022-02-02', 12, 'gift'), (4, 2, 'Jazz', '2022-03-09', 12, ''),
    (5, 1, 'Folk', '2022-03-11', 1, NULL);
"""


def public(name):
    if not PUBLIC:
        pytest.skip("needs the public databases: set TABLE_EVALS_DATABASES")
    return Path(PUBLIC) / name


def _programs():
    """Debian keeps the server's programs off the path."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not found:
        pytest.skip("needs PostgreSQL's server")
    return Path(found).resolve().parent


class Postgres:
    """`admin` is its superuser, `reader` can only read, and `guarded` is a reader who needs a password."""

    def __init__(self, folder):
        self._folder = folder
        self._programs = _programs()
        self._numbers = count(1)
        # The server does not run as root.
        self._user = pwd.getpwnam("nobody").pw_uid if os.geteuid() == 0 else None
        if self._user:
            os.chown(folder, self._user, -1)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self._run("initdb", "-U", "admin", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        rules = "host all guarded 127.0.0.1/32 scram-sha-256\nhost all all 127.0.0.1/32 trust\n"
        (folder / "data" / "pg_hba.conf").write_text(rules, encoding="utf-8")
        self.start()
        self.execute("postgres", f"CREATE ROLE reader LOGIN; CREATE ROLE guarded LOGIN PASSWORD '{PASSWORD}'")
        self.execute("postgres", "GRANT pg_read_all_data TO reader, guarded")

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", self._folder / "data", *arguments]
        subprocess.run(command, check=True, capture_output=True, user=self._user, cwd=self._folder)

    def start(self):
        settings = f"-h 127.0.0.1 -p {self.port} -k '' -F"
        self._run("pg_ctl", "-w", "-l", self._folder / "log", "-o", settings, "start")

    def stop(self):
        self._run("pg_ctl", "-w", "-m", "fast", "stop")

    def address(self, database, role="reader"):
        return f"postgresql://{role}@127.0.0.1:{self.port}/{database}"

    def execute(self, database, script):
        import psycopg

        with psycopg.connect(self.address(database, "admin"), autocommit=True) as connection:
            cursor = connection.execute(script)
            return cursor.fetchall() if cursor.description else None

    def create(self, script):
        """Return the name of a new database."""
        name = f"shop{next(self._numbers)}"
        self.execute("postgres", f"CREATE DATABASE {name}")
        self.execute(name, script)
        return name


@contextmanager
def running_postgres():
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(Path(folder))
        try:
            yield server
        finally:
            server.stop()


def write_file(engine, path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    if engine == "sqlite":
        with closing(sqlite3.connect(path)) as database:
            database.executescript(script)
    else:
        import duckdb

        with duckdb.connect(path) as database:
            database.execute(script)
    return path


def write_questions(folder, database, questions):
    lines = [
        {"id": f"q{n}", "question": f"Question {n}?", "database": database} | one for n, one in enumerate(questions)
    ]
    write_lines(folder / "questions.jsonl", lines)
    return folder


def run_replies(folder, replies, **options):
    """Give each question its query as the reply. Returns each item's row of `load_results`, and the prompts."""
    import table_evals

    prompts = []
    by_id = replies if isinstance(replies, dict) else {f"q{n}": reply for n, reply in enumerate(replies)}

    def model(turn):
        prompts.append("\n".join(message["content"] for message in turn.messages))
        reply = by_id[turn.id]
        return f"```sql\n{reply(turn) if callable(reply) else reply}\n```"

    out = Path(tempfile.mkdtemp(dir=folder.parent))
    table_evals.evaluate(
        model, "table_evals_custom", data=folder, out=out, **{"method": "sql", "attempts": 1} | options
    )
    items = table_evals.load_results(out).set_index("id")
    return items.loc[list(by_id)], prompts, out
