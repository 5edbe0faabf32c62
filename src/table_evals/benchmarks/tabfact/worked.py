"""Solved statements on invented tables, worded as TabFact's are. A test runs their programs."""

from table_evals.api import ProgramResult, Worked
from table_evals.dataset_builders.tabfact import as_question
from table_evals.methods.worked import TABLES

WORKED = (
    Worked(
        table=TABLES["ferries"],
        question=as_question("the ferry to gull island take 40 minute"),
        reasoning="The row for Gull Island has 40 under minutes.",
        sql="""SELECT "minutes" = 40 FROM "ferries" WHERE "route" = 'Gull Island';""",
        python='answer = df.loc[df["route"] == "Gull Island", "minutes"].item() == 40',
        answer=ProgramResult([[True]]),
    ),
    Worked(
        table=TABLES["choirs"],
        question=as_question("all 3 choir have more than 30 singer"),
        reasoning="Larks has 32 singers and Vespers has 45, but Tenors has only 18.",
        sql='SELECT MIN("singers") > 30 FROM "choirs";',
        python='answer = (df["singers"] > 30).all()',
        answer=ProgramResult([[False]]),
    ),
    Worked(
        table=TABLES["kilns"],
        question=as_question("the kiln with the highest peak heat burn gas"),
        reasoning="The highest peak heat is 1310, at Berta. Berta burns wood.",
        sql="""SELECT "fuel" = 'gas' FROM "kilns" ORDER BY "peak heat" DESC LIMIT 1;""",
        python='answer = df.loc[df["peak heat"].idxmax(), "fuel"] == "gas"',
        answer=ProgramResult([[False]]),
    ),
    Worked(
        table=TABLES["loans"],
        question=as_question("3 book have not be return"),
        reasoning="Moss, Comets and Salt have no under returned. That is 3 books.",
        sql="""SELECT COUNT(*) = 3 FROM "loans" WHERE "returned" = 'no';""",
        python='answer = (df["returned"] == "no").sum() == 3',
        answer=ProgramResult([[True]]),
    ),
    Worked(
        table=TABLES["rainfall"],
        question=as_question("only 1 station have more rain in april than in march"),
        reasoning="Heath fell from 62 to 48, and Ridge from 90 to 71. Only Vale rose, from 55 to 58.",
        sql='SELECT COUNT(*) = 1 FROM "rainfall" WHERE "April" > "March";',
        python='answer = (df["April"] > df["March"]).sum() == 1',
        answer=ProgramResult([[True]]),
    ),
    Worked(
        table=TABLES["orchards"],
        question=as_question("there be 1500 pear tree in all"),
        reasoning="Pears grow at Ashby, with 1,200 trees, and at Coombe, with 400. 1200 + 400 = 1600.",
        sql="""SELECT SUM("trees") = 1500 FROM "orchards" WHERE "fruit" = 'pear';""",
        python='answer = df.loc[df["fruit"] == "pear", "trees"].sum() == 1500',
        answer=ProgramResult([[False]]),
    ),
)
