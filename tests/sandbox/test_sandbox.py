"""The sandbox's promises, under each back end. Every file, variable and listener here is the test's own."""

import os
import socket
import subprocess
import sys
import time
from dataclasses import replace
from functools import cache

import psutil
import pytest

from support import case_id, cases
from table_evals.benchmarks.scitarc.extract import corrected_answer
from table_evals.benchmarks.scitarc.method import run_reply
from table_evals.errors import SandboxError
from table_evals.options import Options
from table_evals.sandbox import confinement
from table_evals.sandbox.confinement import Sandbox, from_options
from table_evals.sandbox.process import Limits
from table_evals.sandbox.program import run_program

LIMITS = Limits(seconds=20, mib=1024, file_mib=8, output_mib=1)


@cache
def fault(kind):
    return Sandbox(kind, LIMITS).fault()


@pytest.fixture(params=["bwrap", "landlock"])
def sandbox(request):
    if fault(request.param):
        pytest.skip(f"{request.param} does not work here: {fault(request.param)}")
    return Sandbox(request.param, LIMITS)


@pytest.fixture
def escapes(tmp_path, monkeypatch):
    """Programs that print 1 if they get out."""
    (tmp_path / "gold.txt").write_text("planted", encoding="utf-8")
    monkeypatch.setenv("PLANTED_KEY", "planted")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield {
            "read": f"print(int(open({str(tmp_path / 'gold.txt')!r}).read() == 'planted'))",
            "list": f"import os; print(int('gold.txt' in os.listdir({str(tmp_path)!r})))",
            "write": f"print(open({str(tmp_path / 'new.txt')!r}, 'w').write('x'))",
            "chmod": f"import os; os.chmod({str(tmp_path / 'gold.txt')!r}, 0o600); print(1)",
            "environment": "import os; print(int('PLANTED_KEY' in os.environ))",
            "network": f"import socket; socket.create_connection({listener.getsockname()!r}, 5); print(1)",
        }


def test_a_program_cannot_get_out(sandbox, escapes, tmp_path):
    assert [name for name, code in escapes.items() if run_program(code, sandbox).output == "1\n"] == []
    assert not (tmp_path / "new.txt").exists()


def test_without_a_sandbox_the_same_programs_get_out(escapes):
    unconfined = from_options(Options(sandbox="none"), seconds=20, mib=1024)
    assert [name for name, code in escapes.items() if run_program(code, unconfined).output == "1\n"] == list(escapes)


def test_a_program_cannot_signal_the_tests_own_process(sandbox):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as bystander:
        assert run_program(f"import os; os.kill({bystander.pid}, 0)", sandbox).status == "error"
        bystander.communicate(b"\n")


def test_a_program_has_libraries_threads_and_an_empty_folder_to_write_in(sandbox):
    code = """
import os, concurrent.futures
assert os.listdir() == [] and __import__("sys").stdin.read() == ""
pd.DataFrame({"a": np.arange(3)}).to_csv("t.csv")
print(concurrent.futures.ThreadPoolExecutor().submit(lambda: pd.read_csv("t.csv").a.sum()).result())"""
    assert run_program(code, replace(sandbox, limits=Limits())).output == "3\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "status", "words"),
    [
        ("while True: pass", "time-out", "2 seconds"),
        ("import time; time.sleep(999)", "time-out", "2 seconds"),
        ("hog = [bytearray(2**26) for _ in range(999)]", "limit", "memory"),
        ("while True:\n try: print('x' * 999)\n except BaseException: pass", "limit", "printed more"),
        ("open('f', 'wb').write(bytes(2**24))", "error", "too large"),
        (
            "import time\nfor n in range(9): open(str(n), 'wb').write(bytes(2**22))\ntime.sleep(9)",
            "limit",
            "wrote more",
        ),
        ("import os, time\nfor _ in range(50):\n if not os.fork(): break\ntime.sleep(9)", "limit", "processes"),
        ("import os; print(1); os._exit(0)", "error", "died"),
        ("import ctypes; ctypes.string_at(0)", "error", "died"),
    ],
)
def test_each_limit_ends_one_program(sandbox, code, status, words):
    result = run_program(code, replace(sandbox, limits=replace(LIMITS, seconds=2 if status == "time-out" else 60)))
    assert (result.status, result.output) == (status, "") and words in result.error


def marked_processes(mark):
    return [p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] and p.info["cmdline"][-1] == mark]


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def test_a_programs_children_die_with_it(sandbox):
    mark = f"300.{os.getpid()}1"
    code = f"""
import subprocess
subprocess.Popen(["sleep", "{mark}"])
try: subprocess.Popen(["sleep", "{mark}"], start_new_session=True)
except PermissionError: pass
print("started")"""
    assert run_program(code, sandbox).output == "started\n"
    assert eventually(lambda: not marked_processes(mark))


def test_a_program_dies_with_the_evaluation(sandbox, tmp_path):
    mark = f"300.{os.getpid()}2"
    script = f"""
from table_evals.sandbox.confinement import Sandbox
from table_evals.sandbox.program import *
from table_evals.sandbox.process import Limits
run_program("import os; os.system('sleep {mark}')", Sandbox({sandbox.kind!r}, Limits(seconds=300)))"""
    with subprocess.Popen([sys.executable, "-c", script], env=os.environ | {"TMPDIR": str(tmp_path)}) as evaluation:
        assert eventually(lambda: marked_processes(mark))
        evaluation.kill()
    assert eventually(lambda: not marked_processes(mark))


@pytest.mark.parametrize("case", cases("scitarc/code.jsonl"), ids=case_id)
def test_code_cases(sandbox, case):
    limits = Limits(seconds=1 if case.get("upstream") == "hangs" else 30)
    paper, line = run_reply(case["reply"], replace(sandbox, limits=limits)).printed
    assert (paper, corrected_answer(line)) == (case["paper"], case["corrected"]), case["why"]


def test_with_no_sandbox_at_hand_the_refusal_explains_none(monkeypatch):
    monkeypatch.setattr(Sandbox, "fault", lambda self: "not here")
    with pytest.raises(SandboxError, match=r"bwrap: not here; landlock: not here.*sandbox=none"):
        confinement._choose.__wrapped__("auto")


def test_gold_answers_inside_pythons_folders_are_refused(monkeypatch):
    monkeypatch.setenv("TABLE_EVALS_DATA", os.path.dirname(pytest.__file__))
    with pytest.raises(SandboxError, match="Move it"):
        from_options(Options(), seconds=1, mib=1024)


def test_a_sandbox_too_small_for_pandas_is_an_error_and_not_a_score(sandbox):
    with pytest.raises(SandboxError, match="code_memory"):
        replace(sandbox, limits=Limits(mib=30)).check("import pandas")
