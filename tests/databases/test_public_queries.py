"""Defog's 390 public queries on real PostgreSQL, as they are and as another writer would put them."""

import pytest
import sqlglot
from sqlglot import exp

from support import json_lines
from support.databases import public, run_replies, write_questions

QUERIES = {
    "academic": 65, "advising": 76, "atis": 54, "broker": 36, "derm_treatment": 34, "ewallet": 35, "geography": 26,
    "restaurants": 28, "scholar": 36,
}  # fmt: skip


def _keys(select):
    clauses = filter(None, map(select.args.get, ("order", "group")))
    return [key.this if isinstance(key, exp.Ordered) else key for clause in clauses for key in clause.expressions]


def with_columns_reversed(tree):
    if isinstance(tree, exp.Select) and not tree.is_star:
        for key in _keys(tree):
            if key.is_int:
                key.replace(exp.Literal.number(len(tree.selects) + 1 - key.to_py()))
        tree.set("expressions", tree.selects[::-1])
    return tree


def with_other_aliases(tree):
    if isinstance(tree, exp.Select) and not tree.is_star:
        places = {one.alias.lower(): place for place, one in enumerate(tree.selects, 1) if one.alias}
        for key in _keys(tree):
            if isinstance(key, exp.Column) and not key.table and key.name.lower() in places:
                key.replace(exp.Literal.number(places[key.name.lower()]))
        tree.set("expressions", [one.unalias().as_(f"value_{n}") for n, one in enumerate(tree.selects)])
    return tree


def in_a_cte(tree):
    return exp.select("*").from_("found").with_("found", as_=tree)


def cases_of(name):
    """Yield each question's fields with each of its queries."""
    for asked in json_lines(public("defog/questions.jsonl").read_text(encoding="utf-8")):
        if asked["database"] == name:
            yield from (({key: asked[key] for key in ("question", "sql", "ordered")}, sql) for sql in asked["sql"])


@pytest.mark.parametrize("name", QUERIES)
def test_each_query_and_its_rewrites_score_1(name, postgres, tmp_path):
    own = list(cases_of(name))
    assert len(own) == QUERIES[name]
    rewritten = [
        (asked, rewrite(sqlglot.parse_one(sql, "postgres")).sql("postgres"))
        for rewrite in (with_columns_reversed, with_other_aliases, in_a_cte)
        for asked, sql in own
    ]
    questions, replies = zip(*own, *rewritten, strict=True)
    address = postgres.address(postgres.create(public(f"defog/{name}.sql").read_text(encoding="utf-8")))
    items, _, _ = run_replies(write_questions(tmp_path / "set", address, questions), replies)
    assert [sql for sql, score in zip(replies, items["exact_match"], strict=True) if score != 1] == []
