"""Keeps the log, and folds it into the tables of a store."""
