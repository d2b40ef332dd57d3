"""The pictures and animations of `unisim plot`. Matplotlib is imported only to draw one."""

from unisim_ros.recording.plot.files import check_output, picture_file, remove_picture, save_picture
from unisim_ros.recording.plot.floor import literal
from unisim_ros.recording.plot.paths import Picture, plot

__all__ = [
    "Picture",
    "check_output",
    "literal",
    "picture_file",
    "plot",
    "remove_picture",
    "save_picture",
]
