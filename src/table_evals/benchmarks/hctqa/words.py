"""Plain words for HCT-QA's properties of questions and tables."""

from table_evals.synthetic.words import HCT_WORDS

WORDS = HCT_WORDS | {
    "cc": "Complete containment",
    "hitab": "HiTab",
    "arxiv": "arXiv",
    "census": "US Census",
    "pak": "Pakistan's statistics",
    "psa": "Qatar's statistics",
}
