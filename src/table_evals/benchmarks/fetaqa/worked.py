"""Solved questions on invented tables, each answered by a sentence. A test runs their programs."""

from table_evals.api import ProgramResult, Worked
from table_evals.methods.worked import TABLES

WORKED = (
    Worked(
        table=TABLES["ferries"],
        question="How long does the ferry to Gull Island take?",
        reasoning="The row for Gull Island has 40 under minutes.",
        sql="""SELECT 'The ferry to Gull Island takes ' || "minutes" || ' minutes.' FROM "ferries" """
        """WHERE "route" = 'Gull Island';""",
        python='minutes = df.loc[df["route"] == "Gull Island", "minutes"].item()\n'
        'answer = f"The ferry to Gull Island takes {minutes} minutes."',
        answer=ProgramResult([["The ferry to Gull Island takes 40 minutes."]]),
    ),
    Worked(
        table=TABLES["choirs"],
        question="Which choir is the oldest, and how large is it?",
        reasoning="The earliest year is 1987, for Vespers, which has 45 singers.",
        sql="""SELECT 'The oldest choir is ' || "choir" || ', with ' || "singers" || ' singers.' """
        """FROM "choirs" ORDER BY "founded" LIMIT 1;""",
        python='oldest = df.loc[df["founded"].idxmin()]\n'
        'answer = f"The oldest choir is {oldest.choir}, with {oldest.singers} singers."',
        answer=ProgramResult([["The oldest choir is Vespers, with 45 singers."]]),
    ),
    Worked(
        table=TABLES["rainfall"],
        question="How did the rainfall at Ridge change from March to April?",
        reasoning="Ridge had 90 in March and 71 in April.",
        sql="""SELECT 'The rainfall at Ridge fell from ' || "March" || ' to ' || "April" || '.' """
        """FROM "rainfall" WHERE "station" = 'Ridge';""",
        python='ridge = df.set_index("station").loc["Ridge"]\n'
        'answer = f"The rainfall at Ridge fell from {ridge.March} to {ridge.April}."',
        answer=ProgramResult([["The rainfall at Ridge fell from 90 to 71."]]),
    ),
    Worked(
        table=TABLES["hives"],
        question="How much honey came from the roof?",
        reasoning="The roof has hives A, with 12, and C, with 15. 12 + 15 = 27.",
        sql="""SELECT 'The ' || COUNT(*) || ' hives on the roof gave ' || SUM("honey") || ' in all.' """
        """FROM "hives" WHERE "site" = 'roof';""",
        python='roof = df[df["site"] == "roof"]\n'
        'answer = f"The {len(roof)} hives on the roof gave {roof.honey.sum()} in all."',
        answer=ProgramResult([["The 2 hives on the roof gave 27 in all."]]),
    ),
    Worked(
        table=TABLES["trails"],
        question="What is the Summit trail like?",
        reasoning="The row for Summit has 11 km and a climb of 840.",
        sql="""SELECT 'The Summit trail is ' || "km" || ' km long and climbs ' || "climb" || '.' """
        """FROM "trails" WHERE "trail" = 'Summit';""",
        python='summit = df.set_index("trail").loc["Summit"]\n'
        'answer = f"The Summit trail is {summit.km} km long and climbs {summit.climb}."',
        answer=ProgramResult([["The Summit trail is 11 km long and climbs 840."]]),
    ),
    Worked(
        table=TABLES["kilns"],
        question="Which kiln gets hottest, and what does it burn?",
        reasoning="The highest peak heat is 1310, at Berta, which burns wood.",
        sql="""SELECT "kiln" || ' gets hottest, and burns ' || "fuel" || '.' FROM "kilns" """
        """ORDER BY "peak heat" DESC LIMIT 1;""",
        python='hottest = df.loc[df["peak heat"].idxmax()]\n'
        'answer = f"{hottest.kiln} gets hottest, and burns {hottest.fuel}."',
        answer=ProgramResult([["Berta gets hottest, and burns wood."]]),
    ),
)
