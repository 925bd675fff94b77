"""A soak of the real CLIs under a restless operator. docs/measurements.md gives the method."""
