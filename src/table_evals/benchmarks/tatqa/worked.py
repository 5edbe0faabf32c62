"""Solved questions on invented reports. A test runs their programs."""

from table_evals.api import ProgramResult, Worked
from table_evals.methods.worked import table_of

_SALES = table_of("sales", "in $ millions|2031|2030", "Boats|48.6|41.2", "Parts|12.4|13.1", "Repairs|8|7")
_COSTS = table_of("costs", "in $ thousands|2031|2030", "Rent|280|300", "Wages|1,010|900", "Fuel|60|75")
_STAFF = table_of("staff", "region|2031|2030", "North|130|110", "South|190|205", "West|55|40")

WORKED = (
    Worked(
        table=_SALES,
        question="What were the sales of parts in 2031?",
        reasoning="Parts has 12.4 under 2031, and the table is in millions.",
        sql="""SELECT "2031", 'million' FROM "sales" WHERE "in $ millions" = 'Parts';""",
        python='answer = [df.set_index("in $ millions").loc["Parts", "2031"], "million"]',
        answer=ProgramResult([[12.4, "million"]]),
    ),
    Worked(
        table=_COSTS,
        question="What was the percentage change in rent from 2030 to 2031?",
        reasoning="Rent went from 300 to 280. (280 - 300) / 300 = -0.0667, which is -6.67 percent.",
        sql="""SELECT ROUND(100.0 * ("2031" - "2030") / "2030", 2), 'percent' FROM "costs" """
        """WHERE "in $ thousands" = 'Rent';""",
        python='rent = df.set_index("in $ thousands").loc["Rent"]\n'
        'answer = [round(100 * (rent["2031"] / rent["2030"] - 1), 2), "percent"]',
        answer=ProgramResult([[-6.67, "percent"]]),
    ),
    Worked(
        table=_STAFF,
        question="Which regions had more staff in 2031 than in 2030?",
        reasoning="North rose from 110 to 130, and West from 40 to 55. South fell.",
        sql='SELECT "region" FROM "staff" WHERE "2031" > "2030";',
        python='answer = df.loc[df["2031"] > df["2030"], "region"].tolist()',
        answer=ProgramResult([["North"], ["West"]]),
    ),
    Worked(
        table=_COSTS,
        question="By how much did total costs change from 2030 to 2031?",
        reasoning="The totals are 300 + 900 + 75 = 1275 and 280 + 1010 + 60 = 1350. 1350 - 1275 = 75, in thousands.",
        sql="""SELECT SUM("2031") - SUM("2030"), 'thousand' FROM "costs";""",
        python='answer = [df["2031"].sum() - df["2030"].sum(), "thousand"]',
        answer=ProgramResult([[75, "thousand"]]),
    ),
    Worked(
        table=_STAFF,
        question="How many regions had over 100 staff in 2030?",
        reasoning="North had 110 and South had 205. West had only 40.",
        sql='SELECT COUNT(*) FROM "staff" WHERE "2030" > 100;',
        python='answer = (df["2030"] > 100).sum()',
        answer=ProgramResult([[2]]),
    ),
    Worked(
        table=_SALES,
        question="What were the average sales of repairs over the two years?",
        reasoning="Repairs has 8 and 7, in millions. (8 + 7) / 2 = 7.5.",
        sql="""SELECT ("2031" + "2030") / 2.0, 'million' FROM "sales" WHERE "in $ millions" = 'Repairs';""",
        python='answer = [df.set_index("in $ millions").loc["Repairs"].mean(), "million"]',
        answer=ProgramResult([[7.5, "million"]]),
    ),
)
