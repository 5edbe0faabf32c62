"""The GPU clock, at a small size. Its seconds are modelled, so they are the same on every machine."""

import subprocess
import sys

from support import ROOT, json_lines


def test_a_small_cache_still_prefills_each_table_once_and_beats_the_plain_drivers():
    command = [sys.executable, "-m", "perf.gpu_clock", "short", "--count", "48", "--tokens", "8000", "--cache", "22000"]
    (line,) = json_lines(subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout)
    assert line["ours"]["prefilled"] < 4 * 8000 * 1.25  # four tables, and the questions
    assert line["floor"] < line["ours"]["seconds"] <= line["kept_fed"]["seconds"]
    assert line["ours"]["seconds"] < line["a_turn_at_a_time"]["seconds"]
