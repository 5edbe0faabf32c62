"""SciTaRC's measures of how hard a record is. They follow the authors' CSV, miscounts included."""

import re
from collections.abc import Sequence

_RULES = re.compile(r"\\(?:toprule|midrule|bottomrule|hline|cmidrule|addlinespace)")
_MULTICOLUMN = re.compile(r"\\multicolumn\{(\d{1,9})\}")


def plan_measures(plan: str | None) -> dict[str, int]:
    lines = [line for line in (plan or "").split("\n") if line.strip()]
    loops, tests, selects, computes = (
        sum(line.strip().upper().startswith(kind) for line in lines) for kind in ("LOOP", "IF", "SELECT", "COMPUTE")
    )
    indents = [indent for line in lines if (indent := len(line) - len(line.lstrip()))]
    depth = max(indents) // min(indents) if indents else 0
    return {
        "plan_length": len(lines),
        "max_depth": depth,
        "retrieval_count": selects + tests,
        "arithmetic_count": computes,
        "loop_count": loops,
        "if_count": tests,
        "logic_complexity": loops + tests + depth,
    }


def count_cells(table: str) -> int:
    r"""
    >>> count_cells(r"a & \multicolumn{2}{c}{5\%} \\ \hline % b & c \\")
    3
    """
    text = re.sub(r"%.*", "", table.replace("\\%", "x").replace("\\&", "x"))
    rows = (_RULES.sub("", row) for row in text.split("\\\\")[:-1])
    return sum(
        1 + row.count("&") + sum(int(span) - 1 for span in _MULTICOLUMN.findall(row)) for row in rows if row.strip()
    )


def measures(plan: str | None, tables: Sequence[Sequence[str]]) -> dict[str, int]:
    cells = sum(count_cells("".join(lines)) for lines in tables)
    return plan_measures(plan) | {"num_tables": len(tables), "total_cells": cells}


def answer_type(gold: str) -> str:
    if not gold.strip():
        return "unknown"
    numeric = re.search(r"[,:]|\.\d", gold) or re.fullmatch(r"[\d\s.\-+%$]+", gold)
    return "numerical" if numeric and re.search(r"\d", gold) else "categorical"
