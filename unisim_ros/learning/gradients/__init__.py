"""Gradients of a rollout, by its actions, its first state and its parameters."""

from unisim_ros.learning.gradients.rollout import Clearance, Gradients, Rollout
from unisim_ros.learning.gradients.tape import STATE

__all__ = ["STATE", "Clearance", "Gradients", "Rollout"]
