"""Plain words for the types of question about long tables, which generated sets share with a benchmark."""

LONG_WORDS = {
    "EM": "Exact look-up",
    "BCF": "Filter by conditions",
    "FCM": "Fuzzy condition",
    "FR": "Fact retrieval",
    "EKF": "Outside knowledge",
    "INI": "Irregular numbers",
}
