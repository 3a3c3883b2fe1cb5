"""The version of the readers."""

# Raise it when a reader gives other passages for the same log. A known file keeps its passages until it changes, or
# until a run with --again.
READERS = 5
