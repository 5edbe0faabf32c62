"""What a stored run is: its identity, its plan, and the seal on each of its samples."""
