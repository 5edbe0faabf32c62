import logging
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from support import CASES, EXAMPLE, classic_fixture, databases, hctqa_fixture, papers_fixture
from support.server import Server, prompt_of

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
REAL_DATA = os.environ.get("TABLE_EVALS_DATA")
os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"  # or importing LiteLLM would fetch its price list
os.environ.setdefault("OMP_NUM_THREADS", "1")  # two test processes share the cores


@pytest.fixture(scope="session")
def tiny_data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    for name in ("longtablebench", "scitarc"):
        shutil.copytree(CASES / name / "mini", folder / name)
    hctqa_fixture.write(folder / "hctqa")
    classic_fixture.write(folder)
    papers_fixture.write(folder)
    survey = folder / "longda" / "STC"
    for name, text in {
        "data/taxes.csv": "state,tax\nAlder,10.5\nBirch,4\n",
        "docs/Read me.TXT": "Taxes by state\n\nThe column TAX is in millions of dollars.\n",
    }.items():
        (survey / name).parent.mkdir(parents=True, exist_ok=True)
        (survey / name).write_text(text, encoding="utf-8")
    (folder / "longda" / "benchmark.csv").write_text(
        "survey,source,internal_id,query,answer_structure,additional_info,answer\n"
        "STC,Report: one,1,What is the total tax?,single_number,Millions.,14.5\n"
        'STC,Report: one,2,And by state?,"[Alder, Birch]",,"[10.5, 4]"\n'
        "STC,Report two,1,How many states?,single_number,,2\n",
        encoding="utf-8",
    )
    return folder


@pytest.fixture(autouse=True)
def isolated(tiny_data, tmp_path, monkeypatch):
    """Every test gets the tiny data, an empty cache, quick retries, and our log where caplog sees it."""
    monkeypatch.setenv("TABLE_EVALS_DATA", str(tiny_data))
    monkeypatch.setenv("TABLE_EVALS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("table_evals.harness.backends.server.transport.FIRST_WAIT", 0.001)
    monkeypatch.setattr("table_evals.data.download.FIRST_WAIT", 0.001)
    monkeypatch.setattr("table_evals.data.source._warned", set())
    # lm-eval would run `pip list` at the end of each evaluation, which takes longer than most tests.
    monkeypatch.setattr("torch.utils.collect_env.get_pretty_env_info", lambda: "not collected")
    logging.getLogger("lm_eval").handlers = []  # an earlier test's would write to a closed stream
    log = logging.getLogger("table_evals")
    log.handlers, log.propagate = [logging.NullHandler()], True
    log.setLevel(logging.INFO)


@pytest.fixture
def real_data(monkeypatch):
    names = ("hctqa", "longda", "scitarc", *classic_fixture.FILES, *papers_fixture.FILES)
    if not REAL_DATA or not all((Path(REAL_DATA) / name).is_dir() for name in names):
        pytest.skip("needs the benchmarks' real files: set TABLE_EVALS_DATA")
    monkeypatch.setenv("TABLE_EVALS_DATA", REAL_DATA)
    return Path(REAL_DATA)


@pytest.fixture
def replies():
    folder = os.environ.get("TABLE_EVALS_REPLIES")
    if not folder:
        pytest.skip("needs the authors' replies: set TABLE_EVALS_REPLIES")
    return Path(folder)


@pytest.fixture
def own_data(tiny_data, tmp_path, monkeypatch):
    """A copy of the tiny data that a test may damage."""
    monkeypatch.setenv("TABLE_EVALS_DATA", str(folder := shutil.copytree(tiny_data, tmp_path / "data")))
    return folder


@pytest.fixture
def serve():
    """Starts loopback servers, and stops them after the test."""
    servers = []

    def start(respond, about=None):
        servers.append(Server(respond, about))
        return servers[-1]

    yield start
    for server in servers:
        server.close()


@pytest.fixture
def cli(capsys):
    """Runs `table-evals` in this process. Returns what it printed, or with `fails` its error message."""
    from table_evals.cli.main import main

    def run(*argv, fails=False):
        capsys.readouterr()
        status = main([str(argument) for argument in argv])
        printed = capsys.readouterr()
        assert (status != 0) == fails, printed.err
        return printed.err if fails else printed.out

    return run


@pytest.fixture
def stored_run(serve, cli, tmp_path):
    """Runs a task, by default a question set, on a server that gives this reply. Returns the run's folder."""

    def start(name, reply, *flags, data=EXAMPLE, tasks="table_evals_custom"):
        server = serve(lambda request: reply(prompt_of(request)) if callable(reply) else reply)
        cli("run", "--tasks", tasks, "--data", data, *server.flags(model=name), "--out", tmp_path / name, *flags)
        return tmp_path / name

    return start


@pytest.fixture(scope="session")
def postgres():
    with databases.running_postgres() as server:
        yield server


@pytest.fixture
def make_database(request, tmp_path):
    """Makes a database of an engine for the set in tmp_path/set, and returns the field `database`."""

    def make(engine, script=databases.SHOP):
        if engine == "postgres":
            server = request.getfixturevalue("postgres")
            return server.address(server.create(script))
        return databases.write_file(engine, tmp_path / "set" / f"shop.{engine}", script).name

    return make


@pytest.fixture(scope="session")
def tool_caller(tmp_path_factory):
    """The folder of a tiny model that calls a tool. The test processes share one."""
    from filelock import FileLock

    from support.agents import save_tool_caller, town_set

    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "tool_caller"
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            save_tool_caller(folder, town_set(base / "tool_callers_set"))
    return str(folder)
