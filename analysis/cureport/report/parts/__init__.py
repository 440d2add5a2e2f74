"""The tables, figures and facts of a report, by subject. Each is None, or empty, where there is nothing to show."""
