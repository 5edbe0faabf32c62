"""The databases that queries run on."""
