"""Whole analyses; each returns a frozen result."""
