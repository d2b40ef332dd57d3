"""This folder's inputs: frozen dataclasses that derive from `FeatureInput`."""
