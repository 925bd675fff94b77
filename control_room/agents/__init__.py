"""An agent's life and state, and one profile for each kind of program."""
