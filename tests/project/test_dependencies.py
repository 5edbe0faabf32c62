"""What the package and the metrics' Spaces ask to have installed."""

import tomllib
from importlib.metadata import version

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from support import ROOT
from table_evals.harness import compatibility
from table_evals.metrics import generate

PYPROJECT = (ROOT / "pyproject.toml").read_text(encoding="utf-8")
PROJECT = tomllib.loads(PYPROJECT)["project"]
CARDS = sorted((ROOT / "metrics").glob("*/README.md"))


def declared_range(name):
    requirements = [Requirement(text) for text in PROJECT["dependencies"]]
    return next(requirement.specifier for requirement in requirements if requirement.name == name)


def is_exact(text):
    return any(clause.operator in ("==", "===") and "*" not in clause.version for clause in Requirement(text).specifier)


def has_a_comment_above(text):
    lines = [line.strip() for line in PYPROJECT.splitlines()]
    return lines[lines.index(f'"{text}",') - 1].startswith("#")


def test_the_range_of_lm_eval_admits_the_installed_release():
    assert version("lm-eval") in declared_range("lm-eval")


def test_the_range_of_lm_eval_admits_the_later_releases_of_one_series():
    releases = ["0.4.12", compatibility.TESTED, "0.4.14", "0.5.0"]
    assert list(declared_range("lm-eval").filter(releases)) == [compatibility.TESTED, "0.4.14"]


def test_the_metrics_modules_apps_and_requirements_are_the_generators():
    assert {path: path.read_text(encoding="utf-8") for path in generate.files()} == generate.files()


def test_an_exact_pin_that_users_get_states_its_reason():
    for_users = list(PROJECT["dependencies"])
    for extra, requirements in PROJECT["optional-dependencies"].items():
        if extra != "dev":
            for_users += requirements
    unexplained = [text for text in for_users if is_exact(text) and not has_a_comment_above(text)]
    assert not unexplained, "An exact pin clashes with other packages. Relax it, or give the reason on the line above."


@pytest.mark.parametrize("card", CARDS, ids=lambda card: card.parent.name)
def test_a_space_has_no_exact_pin_of_its_own(card):
    requirements = card.with_name("requirements.txt").read_text(encoding="utf-8").splitlines()
    assert {text for text in requirements if is_exact(text)} <= set(PROJECT["dependencies"])


@pytest.mark.parametrize("card", CARDS, ids=lambda card: card.parent.name)
def test_a_metrics_card_names_a_python_that_we_support(card):
    header = yaml.safe_load(card.read_text(encoding="utf-8").split("---\n")[1])
    assert "python_version" in header, "Left to itself, a Space starts on Python 3.10, where the scorers do not import."
    assert isinstance(header["python_version"], str), "Quote it: YAML reads a bare 3.20 as the number 3.2."
    assert header["python_version"] in SpecifierSet(PROJECT["requires-python"])
