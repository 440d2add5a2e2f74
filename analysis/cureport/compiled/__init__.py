"""Machine code generated from the models' declarations, and kept on disk between runs."""
