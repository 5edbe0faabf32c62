"""What users take elsewhere: datasets, `evaluate` metrics and their Spaces, rewards, and fine-tuning data."""
