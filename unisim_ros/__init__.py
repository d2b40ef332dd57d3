"""A fast, deterministic simulator for fleets of mobile robots."""

from pkgutil import extend_path

# A ROS build puts the generated `msg` and `srv` packages and the compiled kernels elsewhere.
__path__ = extend_path(__path__, __name__)
__version__ = "0.1.0"
