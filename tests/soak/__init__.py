"""A room under random faults, judged only by what its agents really received."""
