"""Errors, element types, symbolic dimensions and places: what every other layer builds on."""
