"""The keys by which agents are given one goal after another."""
