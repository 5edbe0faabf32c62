from plugin_example import DEFINITION

from table_evals.testing import check_benchmark


def test_the_contract():
    check_benchmark(DEFINITION)
