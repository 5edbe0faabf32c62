"""Solved examples on invented tables. Each shows another kind of question, and a test runs their programs."""

from table_evals.api import ProgramResult, Worked
from table_evals.tables.table import Table


def table_of(name: str, *lines: str) -> Table:
    """Return a table from its rows, each with bars between its cells."""
    return Table(name, [line.split("|") for line in lines])


WORKED = (
    Worked(
        table=table_of("ferries", "route|minutes|fare", "North Quay|25|4.5", "Gull Island|40|7", "Old Mill|15|3"),
        question="How many minutes does the ferry to Gull Island take?",
        reasoning="The row for Gull Island has 40 under minutes.",
        sql="""SELECT "minutes" FROM "ferries" WHERE "route" = 'Gull Island';""",
        python='answer = df.loc[df["route"] == "Gull Island", "minutes"].tolist()',
        answer=ProgramResult([[40]]),
    ),
    Worked(
        table=table_of("orchards", "farm|fruit|trees", "Ashby|pear|1,200", "Brook|plum|850", "Coombe|pear|400"),
        question="How many pear trees are there in all?",
        reasoning="Pears grow at Ashby, with 1,200 trees, and at Coombe, with 400. 1200 + 400 = 1600.",
        sql="""SELECT SUM("trees") FROM "orchards" WHERE "fruit" = 'pear';""",
        python='answer = df.loc[df["fruit"] == "pear", "trees"].sum()',
        answer=ProgramResult([[1600]]),
    ),
    Worked(
        table=table_of("choirs", "choir|founded|singers", "Larks|1998|32", "Tenors|2011|18", "Vespers|1987|45"),
        question="Which choirs have more than 30 singers?",
        reasoning="Larks has 32 singers and Vespers has 45, both above 30. Tenors has only 18.",
        sql='SELECT "choir" FROM "choirs" WHERE "singers" > 30;',
        python='answer = df.loc[df["singers"] > 30, "choir"].tolist()',
        answer=ProgramResult([["Larks"], ["Vespers"]]),
    ),
    Worked(
        table=table_of("kilns", "kiln|peak heat|fuel", "Anna|1180|gas", "Berta|1310|wood", "Clara|1240|gas"),
        question="Which gas kiln has the highest peak heat?",
        reasoning="The gas kilns are Anna, at 1180, and Clara, at 1240. Clara's is higher.",
        sql="""SELECT "kiln" FROM "kilns" WHERE "fuel" = 'gas' ORDER BY "peak heat" DESC LIMIT 1;""",
        python='gas = df[df["fuel"] == "gas"]\nanswer = gas.loc[gas["peak heat"].idxmax(), "kiln"]',
        answer=ProgramResult([["Clara"]]),
    ),
    Worked(
        table=table_of("loans", "card|title|returned", "007|Tides|yes", "012|Moss|no", "007|Comets|no", "031|Salt|no"),
        question="How many books have not been returned?",
        reasoning="Moss, Comets and Salt have no under returned. That is 3 books.",
        sql="""SELECT COUNT(*) FROM "loans" WHERE "returned" = 'no';""",
        python='answer = (df["returned"] == "no").sum()',
        answer=ProgramResult([[3]]),
    ),
    Worked(
        table=table_of("rainfall", "station|March|April", "Heath|62|48", "Ridge|90|71", "Vale|55|58"),
        question="By how much did the rainfall at Ridge fall from March to April?",
        reasoning="Ridge had 90 in March and 71 in April. 90 - 71 = 19.",
        sql="""SELECT "March" - "April" FROM "rainfall" WHERE "station" = 'Ridge';""",
        python='ridge = df[df["station"] == "Ridge"].iloc[0]\nanswer = ridge["March"] - ridge["April"]',
        answer=ProgramResult([[19]]),
    ),
    Worked(
        table=table_of("hives", "hive|site|honey", "A|roof|12", "B|field|20", "C|roof|15", "D|field|26"),
        question="What is the average honey of the hives on the roof?",
        reasoning="The roof has hives A, with 12, and C, with 15. (12 + 15) / 2 = 13.5.",
        sql="""SELECT AVG("honey") FROM "hives" WHERE "site" = 'roof';""",
        python='answer = df.loc[df["site"] == "roof", "honey"].mean()',
        answer=ProgramResult([[13.5]]),
    ),
    Worked(
        table=table_of("trails", "trail|km|climb", "Loop|6|120", "Summit|11|840", "Shore|9|30", "Woods|4|90"),
        question="Name the two longest trails, the longest first.",
        reasoning="By length, the trails are Summit (11 km), Shore (9), Loop (6) and Woods (4).",
        sql='SELECT "trail" FROM "trails" ORDER BY "km" DESC LIMIT 2;',
        python='answer = df.nlargest(2, "km")["trail"].tolist()',
        answer=ProgramResult([["Summit"], ["Shore"]]),
    ),
)
TABLES = {worked.table.name: worked.table for worked in WORKED}  # for a benchmark's own examples
