"""An agent's Python keeps its variables, and a step that goes wrong costs only itself."""

import time

import pytest

import table_evals
from support.agents import town_set


@pytest.fixture(scope="module", params=["bwrap", "landlock"])
def factory(request, tmp_path_factory):
    from table_evals.sandbox.confinement import Sandbox
    from table_evals.sandbox.process import Limits

    if fault := Sandbox(request.param, Limits()).fault():
        pytest.skip(f"{request.param} does not work here: {fault}")
    limits = {"sandbox": request.param, "code_timeout": 1.5, "code_memory": 1024}
    data = town_set(tmp_path_factory.mktemp("set"))
    with table_evals.environment("table_evals_custom", data=data, max_steps=99, **limits) as made:
        yield made


@pytest.fixture
def run(factory):
    environment = factory()
    environment.reset(id="q0")
    return environment.run_python


@pytest.mark.parametrize(
    ("steps", "shown"),
    [
        (["df['twice'] = df.people * 2", "df.twice.sum() * (towns is df is tables['towns'])"], "3100"),
        (["df.loc[0, 'people'] = 1", "df.people.sum()"], "351"),
        (["df.index.name = 'row'", "df.index.name"], "row"),
        (["def f(): return n", "n = 1", "n = 2", "f()"], "2"),
        (["n = 0\ndef bump():\n    global n\n    n += 1", "bump()", "bump()", "n"], "2"),
        (["class A: pass\na = A()", "isinstance(a, A)"], "True"),
        (["a = []\nb = a", "b.append(1)", "a"], "[1]"),
        (["import xml.dom.minidom", "xml.dom.minidom.__name__"], "xml.dom.minidom"),
        (["g = (n for n in range(9))", "next(g)", "next(g)", "next(g)"], "2"),
        (["import sqlite3\nc = sqlite3.connect(':memory:')", "df.to_sql('t', c)", "c.total_changes"], "3"),
        (["with open('log', 'a') as f: f.write('x')", "pass", "open('log').read()"], "x"),
        (["pd.set_option('display.max_rows', 7)", "pd.options.display.max_rows"], "7"),
        (["display(pd.Series([3319641255.27]).to_string(index=False))"], "3319641255.27"),
        (["import os\nos.mkdir('in')\nos.chdir('in')", "os.getcwd()[-3:]"], "/in"),
        (["a = []\nb = [a]\ng = (a.append(1) for _ in 'x')", "next(g)", "b"], "[[1]]"),
        (["import warnings\nwarnings.warn('no effect')"], "<step>:2: UserWarning: no effect"),
        (["def f(): {}['k']", "f()"], "Error: KeyError in line 1, inside f(): 'k'"),
        (["big = np.ones(10**7)", "big.sum()"], "10000000.0"),
        (["n = 1\n1 / 0", "n"], "1"),
        (["import os\nos.system('echo out; echo err >&2');"], "out\nerr\n0"),
    ],
)  # fmt: skip
def test_later_steps_see_what_earlier_ones_did(run, steps, shown):
    assert [run(step) for step in steps][-1] == shown


@pytest.mark.parametrize("other", ["", "; m = re.match('a', 'a')", "; x = np.array([x]); g = (n for n in x)"])
def test_a_value_that_no_replay_would_give_again_stays(run, other):
    assert run(f"import os; x = os.urandom(8).hex(){other}; x") == run("x") == run("x")


@pytest.mark.parametrize(
    ("step", "told"),
    [
        ("while True: pass", "past the limit of 1.5 seconds"),
        ("big = bytearray(2**32)", "ran out of memory"),
        ("import ctypes; ctypes.string_at(0)", "crashed"),
        ("import os; os._exit(3)", "crashed"),
        ("for name in 'ab': open(name, 'w').truncate(600 * 2**20)", "wrote more than 1024 MiB"),
    ],
)
def test_a_step_that_is_stopped_changes_no_variable(run, step, told):
    run("n = 1")
    said = run(f"n = 2\n{step}")
    assert said.startswith("Error: the code was stopped") and told in said
    assert run("n") == "1"


def test_a_step_that_wrecks_its_folder_loses_nothing(run):
    run("import os, shutil\nn = 1")
    run("home = os.path.dirname(os.getcwd())\nshutil.rmtree(home)\nos.symlink('/usr', home)")
    assert run("n") == "1"


def test_a_step_that_cannot_be_run_again_restarts_python_and_says_so(run):
    run("import os, time\nn = 1\ng = (x for x in [])")
    run(f"if time.time() > {time.time() + 2}: os._exit(1)")
    time.sleep(2)
    assert run("'n' in globals()").splitlines() == [
        "Python was restarted, so the variables of earlier runs are gone.",
        "False",
    ]


def test_no_item_sees_anothers_variables_tables_files_or_processes(factory, run):
    run("import subprocess\nsecret = 1\ndf['town'] = 'x'\nopen('note', 'w').write('s')\npd.leak = 1")
    run("open('../../left', 'w').write('s')\nsubprocess.Popen(['sleep', '60'])\nNone")
    other = factory()
    other.reset(id="q0")
    look = "import os\n'secret' in globals(), df.town[0], hasattr(pd, 'leak'), os.listdir(), os.listdir('../..')"
    assert other.run_python(look) == "(False, 'Oslo', False, [], ['item'])"
