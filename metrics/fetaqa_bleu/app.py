"""The Space's page."""

from pathlib import Path

from table_evals.hub.space import page

page(Path(__file__).parent, "fetaqa_bleu").launch()
