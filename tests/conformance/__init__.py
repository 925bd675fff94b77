"""The same scenarios on every CLI. What each must do is read from the manual's table."""
