"""An invented shop's database, of any size."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path
from random import Random

SCHEMA = """
CREATE TABLE regions (id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, segment TEXT, region_id INTEGER REFERENCES regions);
CREATE TABLE products (sku TEXT PRIMARY KEY, title TEXT, category TEXT, unit_price REAL, photo BLOB);
CREATE TABLE orders (
    order_id INTEGER PRIMARY KEY, buyer INTEGER REFERENCES customers (id), sku TEXT REFERENCES products,
    order_date TEXT, status TEXT, quantity INTEGER, amount REAL, discount_rate REAL
);
CREATE VIEW paid AS SELECT * FROM orders WHERE status = 'paid';
"""


def write_shop(path: Path, orders: int) -> Path:
    rng = Random(0)
    buyers = max(orders // 20, 30)

    def order(number: int) -> tuple[object, ...]:
        day = date(2028, 1, 1) + timedelta(rng.randrange(1095))
        status = rng.choices(["paid", "open", "won't pay"], [6, 3, 1])[0]
        discount = rng.choice([None, 0.05, 0.1, 0.125])
        figures = (rng.randint(1, 40), round(rng.uniform(5, 9000), 2), discount)
        return (number, rng.randrange(buyers), f"P-{rng.randrange(24)}", day.isoformat(), status, *figures)

    rows: dict[str, Iterable[tuple[object, ...]]] = {
        "regions": enumerate(["North", "South", "East", "West", "Isles"]),
        "customers": (
            (n, f"Customer {n}", rng.choice(["Retail", "Trade", "Public", None]), rng.randrange(5))
            for n in range(buyers)
        ),
        "products": (
            (f"P-{n}", f"Article {n}", rng.choice(["Tools", "Paint", "Garden"]), rng.randrange(200, 9000) / 100, b"x")
            for n in range(24)
        ),
        "orders": map(order, range(orders)),
    }
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(SCHEMA)
        for table, values in rows.items():
            width = len(database.execute(f"PRAGMA table_info({table})").fetchall())
            database.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * width)})", values)
    return path
