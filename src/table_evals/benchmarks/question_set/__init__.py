"""The tasks that run a question set, a user's or a generated one. `own_data` reads its files and fields."""
