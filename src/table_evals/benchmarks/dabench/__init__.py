"""InfiAgent-DABench: an agent analyses a CSV file."""
