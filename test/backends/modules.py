"""Code for the CUDA compiler that only tests need."""

from unisim_ros.backends import variants


def every_kernel():
    """One module with all entry points, in which no option is a constant."""
    macros = ('HEADER "kernels.hpp"', "KERNELS EACH_KERNEL", "CONSTANTS(CONSTANT)")
    return "".join(f"#define {macro}\n" for macro in macros) + variants.launcher()
