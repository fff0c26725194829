"""Whole projects and branches: merges, promotion, links, and the list of them all."""
