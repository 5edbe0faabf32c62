"""The few parts of a generated query that SQLite, DuckDB and PostgreSQL spell differently."""


def rounded_sql(expression: str, decimals: int, dialect: str) -> str:
    """PostgreSQL rounds no float to decimals."""
    number = f"CAST({expression} AS NUMERIC)" if dialect == "postgres" else expression
    return f"ROUND({number}, {decimals})"


def start_of(column: str, length: int, dialect: str) -> str:
    """Return the first characters of a date. Only in SQLite is that text already."""
    return f"substr({column if dialect == 'sqlite' else f'CAST({column} AS TEXT)'}, 1, {length})"


def end_of(column: str, length: int, dialect: str) -> str:
    """Return the last characters of a text."""
    return f"substr({column}, -{length})" if dialect == "sqlite" else f"right({column}, {length})"


def is_not_among(key: str, query: str, dialect: str) -> str:
    """Return the test that a query's one column, `used`, lacks a key. Each engine is quick at only one of the two."""
    if dialect == "sqlite":
        return f"{key} NOT IN ({query})"
    return f'NOT EXISTS (SELECT 1 FROM ({query}) AS "in use" WHERE "in use".used = {key})'
