"""agents.yaml and the user's own settings file, as typed settings with located errors."""
