"""Families, arms, seeds and conditions."""
