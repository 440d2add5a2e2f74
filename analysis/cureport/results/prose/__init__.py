"""Sentences about fitted models, written before the gate. None holds a number that came from the patients."""
