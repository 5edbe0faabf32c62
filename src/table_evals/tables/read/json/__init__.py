"""JSON and JSON Lines files of tables."""
