"""Ordinary programs work under each back end, and their scratch folders go however the evaluation ends."""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import closing, suppress
from dataclasses import replace

import psutil
import pytest
import test_sandbox
from test_sandbox import LIMITS, eventually

from table_evals.benchmarks.longda.agent.bridge import IMPORTS
from table_evals.sandbox import confinement
from table_evals.sandbox.confinement import Sandbox
from table_evals.sandbox.process import Limits, scratch_folder
from table_evals.sandbox.program import ProgramRun, run_program
from table_evals.sandbox.session import Session

sandbox = test_sandbox.sandbox  # the fixture

PRELUDE = """
import io, os, sys
def square(x):
    return x * x
"""
MP = "import multiprocessing as mp\n"
REWRAP = "sys.stdout = io.TextIOWrapper(sys.stdout.buffer, encoding='utf-8')\n"
FILES = "import shutil, pathlib\nos.mkdir('d')\npathlib.Path('d/a').write_text('42')\n"
# A name, then the program and what it prints.
PROGRAMS = {
    "pool": (MP + "with mp.Pool(2) as pool: print(pool.map(square, [1, 2, 3]))", "[1, 4, 9]\n"),
    "pool left open": (MP + "pool = mp.Pool(2)\nprint(pool.map(square, [3]))", "[9]\n"),
    "pool that spawns": (MP + "with mp.get_context('spawn').Pool(2) as pool: print(pool.map(square, [3]))", "[9]\n"),
    "workers print whole lines": (MP + "with mp.Pool(2) as pool: pool.map(print, ['ab'] * 500)", "ab\n" * 500),
    "workers print to a new wrapper": (
        MP + REWRAP + "print(0)\nwith mp.Pool(2) as pool: pool.map(print, [1, 1])\nprint(2)",
        "0\n1\n1\n2\n",
    ),
    "thread pool": ("from multiprocessing.pool import ThreadPool\nprint(ThreadPool(2).map(square, [3]))", "[9]\n"),
    "executor": (
        "from concurrent.futures import ProcessPoolExecutor\nprint(*ProcessPoolExecutor(2).map(square, [2, 3]))",
        "4 9\n",
    ),
    "error while threads shut down": (
        "import threading\nthreading._register_atexit(os.close, -1)\nprint(42)",
        "42\n",
    ),
    "process and queue": (
        MP + "queue = mp.Queue()\ndef work():\n print('child')\n queue.put(7)\n"
        "mp.Process(target=work).start()\nprint(queue.get())",
        "child\n7\n",
    ),
    "process never joined": (
        MP + "import time\ndef work():\n time.sleep(0.1)\n print('late')\nmp.Process(target=work).start()",
        "late\n",
    ),
    "a lock holds between processes": (
        MP + "lock = mp.Lock()\nchild = mp.Process(target=lock.acquire)\nchild.start()\nchild.join()\n"
        "print(lock.acquire(timeout=0.01))",
        "False\n",
    ),
    "shared value": (
        MP + "total = mp.Value('i', 0)\ndef add():\n for _ in range(500):\n  with total.get_lock(): total.value += 1\n"
        "child = mp.Process(target=add)\nchild.start()\nadd()\nchild.join()\nprint(total.value)",
        "1000\n",
    ),
    "shared memory": (
        "from multiprocessing.shared_memory import SharedMemory\nblock = SharedMemory(create=True, size=8)\n"
        "block.buf[0] = 42\nother = SharedMemory(block.name)\nprint(other.buf[0])\nblock.unlink()",
        "42\n",
    ),
    "fork": ("print('a', end='')\nif os.fork(): os.wait(); print('c')\nelse: print('b', end='')", "abc\n"),
    "new wrapper": ("print('a', end='')\n" + REWRAP + "print('é')", "aé\n"),
    "detached": ("import codecs\nsys.stdout = codecs.getwriter('utf-8')(sys.stdout.detach())\nprint('é')", "é\n"),
    "reconfigure": ("sys.stdout.reconfigure(encoding='utf-8')\nprint('é')", "é\n"),
    "descriptor left open": ("out = open(1, 'w')\nprint(42, file=out)", "42\n"),
    "descriptor closed": ("with open(1, 'w') as out: print(42, file=out)", "42\n"),
    "/dev/stdout": ("with open('/dev/stdout', 'w') as out: print(42, file=out)", "42\n"),
    "os.write": ("print(1)\nos.write(1, b'2\\n')\nprint(3)", "1\n2\n3\n"),
    "__stdout__": ("sys.stdout = io.StringIO()\nprint(1)\nprint(2, file=sys.__stdout__)", "2\n"),
    "more than a pipe holds": ("print('x' * 500_000)", "x" * 500_000 + "\n"),
    "pickle": (
        "import pickle\nclass Row:\n n = 3\nrow, f = pickle.loads(pickle.dumps((Row(), square)))\nprint(f(row.n))",
        "9\n",
    ),
    "commands": (
        "import subprocess\nprint(1, end=' ')\nos.system('echo 2; echo no >&2')\n"
        + REWRAP
        + "print(3)\nsubprocess.run(['echo', '4'])\nprint(5)",
        "1 2\n3\n4\n5\n",
    ),
    "copies": (
        FILES + "shutil.copy('d/a', 'b')\nshutil.copy2('b', 'c')\nshutil.copytree('d', 'e')\n"
        "print(open('c').read(), open('e/a').read())",
        "42 42\n",
    ),
    "chmod of a missing file": ("try: os.chmod('a', 0o600)\nexcept FileNotFoundError: print('none')", "none\n"),
}


@pytest.mark.parametrize("as_main", [True, False])
@pytest.mark.parametrize("name", PROGRAMS)
def test_an_ordinary_program_prints_its_answer(sandbox, name, as_main):
    code, expected = PROGRAMS[name]
    assert run_program(PRELUDE + code, sandbox, as_main=as_main) == ProgramRun("ok", expected)


def test_without_a_sandbox_a_pool_works_too():
    code, expected = PROGRAMS["pool"]
    assert run_program(PRELUDE + code, Sandbox("none", LIMITS)) == ProgramRun("ok", expected)


def test_a_class_is_named_as_under_a_bare_exec(sandbox):
    assert run_program("class Row: pass\nprint(Row)", sandbox, as_main=False).output == "<class 'Row'>\n"


def test_a_default_pool_stays_within_the_limit_on_processes(sandbox):
    few = replace(sandbox, limits=replace(LIMITS, processes=4))
    assert run_program(MP + "with mp.Pool() as pool: print(len(mp.active_children()))", few).output == "1\n"


def test_a_childs_output_counts_towards_the_limit(sandbox):
    assert run_program("import os; os.system('yes')", sandbox) == ProgramRun(
        "limit", error="it printed more than 1 MiB"
    )


def test_shared_memory_counts_as_a_file(sandbox):
    code = "from multiprocessing.shared_memory import SharedMemory\nSharedMemory(create=True, size=2**24)"
    assert "too large" in run_program(code, sandbox).error


def test_the_machines_shared_memory_stays_closed(sandbox):
    with tempfile.NamedTemporaryFile(dir="/dev/shm") as planted:
        for call in (f"open({planted.name!r})", f"open({planted.name!r}, 'w')", f"open({planted.name + '2'!r}, 'w')"):
            assert planted.name in run_program(MP + "mp.Lock()\n" + call, sandbox).error
        listing = run_program("import os; print(os.listdir('/dev/shm'))", sandbox).output
        assert os.path.basename(planted.name) not in listing


@pytest.mark.parametrize("call", ["os.chmod({}, 0o777)", "os.utime({}, (0, 0))", "shutil.copystat('d/a', {})"])
def test_the_attributes_of_a_file_outside_cannot_be_changed(sandbox, tmp_path, call):
    outside = tmp_path / "survey.csv"
    outside.write_text("a", encoding="utf-8")
    before = outside.stat()
    for name in (str(outside), "link"):
        code = PRELUDE + FILES + f"os.symlink({str(outside)!r}, 'link')\n" + call.format(repr(name))
        assert run_program(code, replace(sandbox, readable=[outside])).status == "error"
    assert outside.stat().st_ctime_ns == before.st_ctime_ns


@pytest.fixture
def old_landlock(monkeypatch):
    """Landlock as before Linux 6.12, where seccomp must refuse the signals."""
    old = Sandbox("landlock", LIMITS)
    if old.fault():
        pytest.skip("Landlock does not work here")
    source = confinement.inner_source
    asked = '_checked("syscall", _CREATE_RULESET, None, 0, 1)'
    assert asked in source("landlock")
    monkeypatch.setattr(confinement, "inner_source", lambda name: source(name).replace(asked, f"min({asked}, 5)"))
    return old


def test_on_an_older_kernel_a_program_can_end_its_children(old_landlock):
    code = MP + "import time\nchild = mp.Process(target=time.sleep, args=[99])\nchild.start()\n"
    code += "child.terminate()\nchild.join()\nprint(child.exitcode)\n"
    assert run_program(PRELUDE + code + PROGRAMS["pool"][0], old_landlock) == ProgramRun("ok", "-15\n[1, 4, 9]\n")


def test_on_an_older_kernel_no_signal_is_passed_on_to_another_process(old_landlock):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as bystander:
        assert "PermissionError" in run_program(f"import os; os.kill({bystander.pid}, 9)", old_landlock).error
        # With the stand-in's own check out of the way, the supervisor's must hold. It takes requests in order.
        code = MP + f"import os, time\nos.getpgid = lambda pid: os.getpgrp()\nos.kill({bystander.pid}, 9)\n"
        code += "child = mp.Process(target=time.sleep, args=[99])\nchild.start()\nchild.kill()\nchild.join()"
        assert run_program(code, old_landlock) == ProgramRun("ok")
        bystander.communicate(b"\n")
    assert bystander.returncode == 0


@pytest.fixture
def session(sandbox):
    with scratch_folder() as scratch:
        roomy = replace(sandbox, limits=Limits(seconds=60))
        with closing(Session(roomy, scratch, IMPORTS, {})) as session:
            yield session


@pytest.mark.slow
def test_an_agent_sees_all_that_a_step_writes_in_order(session):
    step = session.run("import os, sys\nprint(1)\nos.system('echo 2')\nprint(3)\nsys.stdout.write('4')")
    assert (step.logs, step.error) == ("1\n2\n3\n4", "")
    assert session.run("print(os.listdir())").logs == "[]\n"
    assert "RangeIndex: 2 entries" in session.run("import pandas\npandas.DataFrame({'a': [1, 2]}).info()").logs
    logs = session.run("os.system('seq 500000')").logs
    assert logs.startswith("1\n2\n")
    assert logs.endswith("499999\n500000\n")
    assert len(logs) < 50_200


@pytest.mark.slow
def test_an_agent_can_ask_sklearn_for_several_jobs(session):
    code = """
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score
forest = RandomForestClassifier(5, n_jobs=-1, random_state=0)
print(cross_val_score(forest, [[0], [1]] * 20, [0, 1] * 20, cv=2, n_jobs=2).tolist())"""
    step = session.run(code)
    assert (step.logs, step.error) == ("[1.0, 1.0]\n", "")


def janitors(folder):
    commands = psutil.process_iter(["cmdline"])
    return [
        process
        for process in commands
        if "table-evals-janitor" in (process.info["cmdline"] or []) and str(folder) in process.info["cmdline"][-1]
    ]


@pytest.mark.slow
@pytest.mark.parametrize("target", ["process", "group", "every process"])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=["TERM", "KILL"])
def test_scratch_folders_go_when_the_evaluation_is_killed(sandbox, tmp_path, number, target):
    temporary = tmp_path / "a [folder] *"
    another_runs = temporary / "table-evals-another"
    another_runs.mkdir(parents=True)
    # The fork stands for a model's worker, which may outlive the evaluation.
    script = f"""
import os, time
from table_evals.sandbox.confinement import Sandbox
from table_evals.sandbox.program import *
from table_evals.sandbox.process import Limits
with scratch_folder():
    if not os.fork():
        time.sleep(300)
    run_program("while True: open('busy', 'w').close()", Sandbox({sandbox.kind!r}, Limits(seconds=300)))"""
    environment = os.environ | {"TMPDIR": str(temporary)}
    with subprocess.Popen([sys.executable, "-c", script], env=environment, start_new_session=True) as evaluation:
        try:
            assert eventually(lambda: list(temporary.glob("*/busy")))
            [janitor] = janitors(temporary)
            if target == "every process":
                janitor.terminate()
            if target == "process":
                evaluation.send_signal(number)
            else:
                os.killpg(evaluation.pid, number)
            assert eventually(lambda: not janitors(temporary))
            assert list(temporary.iterdir()) == [another_runs]
        finally:
            with suppress(ProcessLookupError):
                os.killpg(evaluation.pid, signal.SIGKILL)
