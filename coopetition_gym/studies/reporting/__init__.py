"""Turns a sweep's folder into tables, figures and a page."""
