"""Lanes, tracks and routes."""
