"""The Space's page. Written by generate.py. Change that, not this."""

from pathlib import Path

import table_evals

metric = table_evals.EvaluateMetric(metric_name="tablebench", keep_in_memory=True)
metric.launch(Path(__file__).with_name("README.md"))
