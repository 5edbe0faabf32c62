"""Users' own question sets, and generated ones."""
