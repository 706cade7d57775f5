"""Competence and case-base editing."""
