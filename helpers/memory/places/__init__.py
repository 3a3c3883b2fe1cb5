"""Decides which working folders are one repository."""
