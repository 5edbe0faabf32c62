"""One confined process serves many programs, and none of them can reach the next."""

from contextlib import closing

import pytest

from table_evals.databases.from_tables import Databases
from table_evals.sandbox.confinement import Sandbox
from table_evals.sandbox.process import Limits
from table_evals.sandbox.runners import Runners
from table_evals.tables.table import Table

TOWNS = Table(
    "towns", [["town", "code", "people"], ["Oslo", "007", "1,200"], ["Bern", "012", "300"], ["Riga", "1", ""]]
)


def runner(folder, script, kind="auto"):
    file = Databases(folder).file({"key": lambda: [TOWNS]})
    kinds = ["bwrap", "landlock"] if kind == "auto" else [kind]
    sandboxes = (Sandbox(one, Limits(seconds=2, mib=2048), [folder]) for one in kinds)
    sandbox = next((one for one in sandboxes if one.fault() is None), None)
    if sandbox is None:
        pytest.skip(f"needs the {kind} sandbox")
    with closing(Runners(sandbox, script)) as runners:
        yield lambda code: runners.run(code, file, {"df": "towns"})


@pytest.fixture(scope="module")
def sql(tmp_path_factory):
    yield from runner(tmp_path_factory.mktemp("sql"), "queries")


@pytest.fixture(scope="module", params=["bwrap", "landlock", "none"])
def any_python(tmp_path_factory, request):
    yield from runner(tmp_path_factory.mktemp("python"), "frames", request.param)


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    yield from runner(tmp_path_factory.mktemp("python"), "frames")


ENDLESS = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) "


@pytest.mark.parametrize(
    ("query", "status"),
    [
        ("SELECT nothing FROM towns", "error"),
        ("DELETE FROM towns", "error"),
        ("DROP TABLE towns", "error"),
        ("CREATE TEMP TABLE towns AS SELECT 1", "error"),
        ("ATTACH 'other.sqlite' AS other", "error"),
        ("PRAGMA case_sensitive_like = 1", "error"),
        ("SELECT 1; DELETE FROM towns", "error"),
        ("-- a thought", "no output"),
        (ENDLESS + "SELECT n FROM c", "too large"),
        (ENDLESS + "SELECT max(n) FROM c", "time-out"),
        ("SELECT zeroblob(2000000)", "too large"),
    ],
)
def test_a_bad_query_leaves_the_next_one_as_it_would_be(sql, query, status):
    assert sql(query).status == status
    assert sql("SELECT sum(people), min(code), 0.1 + 0.2 FROM towns WHERE town LIKE '%'").rows == [[1500, "007", 0.3]]


@pytest.mark.parametrize(
    ("code", "rows"),
    [
        ("answer = df.people.sum()", [[1500]]),
        ("df.town[df.people > 500]", [["Oslo"]]),
        ("print(df.code.tolist())", [["007"], ["012"], ["1"]]),
        ("result = df.people.mean()", [[750]]),
        ("answer = df.groupby('town').people.sum().head(1)", [["Bern", 300]]),
        ("answer = df.iloc[0]", [["Oslo", "007", 1200]]),
        ("answer = df[['town', 'people']].tail(1)", [["Riga", None]]),
        ("answer = {'Oslo': np.float32(1.5)}", [["Oslo", 1.5]]),
        ("answer = (df.people > 500).any()", [[True]]),
        ("answer = pd.Timestamp('2024-01-05')", [["2024-01-05"]]),
        ("result = df.people * 2\nprint(df.town[result.idxmax()])", [["Oslo"]]),
        ("result = 7\nprint(f'It is {result}.')", [[7]]),
        ("print('Towns:')\nfor town in df.town[:2]:\n    print(town)", [["Oslo"], ["Bern"]]),
        ("def answer(frame): return len(frame)\nprint(answer(df))", [[3]]),
        ("answer = pd.Timestamp('2024-03-11') - pd.Timestamp('2024-01-01')", [[70]]),
        ("answer = [0.1 + 0.2 - 0.3, 3e-12]", [[0], [3e-12]]),
        ("answer = {'b', 'a'}", [["a"], ["b"]]),
    ],
)
def test_any_usual_python_value_is_a_result(python, code, rows):
    assert python(code).rows == rows


@pytest.mark.parametrize(
    ("code", "status"),
    [
        ("df.drop(columns='people', inplace=True); answer = 1", "ok"),
        ("pd.DataFrame.sum = None; answer = 1", "ok"),
        ("open('left.txt', 'w').write('x'); answer = 1", "ok"),
        ("answer = df.nothing", "error"),
        ("answer = df.people.sum", "error"),
        ("import os; os._exit(0)", "error"),
        ("x = 1", "no output"),
        ("import itertools; answer = itertools.count()", "too large"),
        ("answer = bytearray(2**33)", "limit"),
        ("while True: pass", "time-out"),
    ],
)
def test_a_bad_program_leaves_the_next_one_as_it_would_be(python, code, status):
    assert python(code).status == status
    assert python("import os; answer = [df[['people']].sum().item(), len(os.listdir())]").rows == [[1500], [0]]


def test_a_process_is_kept_unless_a_program_leaves_one_of_its_own(any_python):
    mark = "import os, sys; answer = [os.getppid(), os.getcwd()]"
    first = any_python(mark).rows
    assert any_python(mark).rows == first
    any_python("import os, time\nif not os.fork(): os.closerange(3, 99); time.sleep(60)\nanswer = 1")
    assert any_python(mark).rows != first
