"""Writes figures as pictures and animations, over no file but those that it has written."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from subprocess import CalledProcessError
from typing import Any, Protocol

import numpy as np

from unisim_ros.recording.analysis.signatures import is_signed, sign
from unisim_ros.recording.errors import RecordingError
from unisim_ros.recording.outputs import OutputKind

PICTURES, ANIMATIONS = (".png", ".svg", ".pdf"), (".gif", ".mp4")
_PICTURE_DPI, _ANIMATION_DPI = 150, 80
_MOST_RATE = 50  # frames a second, beyond which browsers slow a GIF down
_CHART = OutputKind("a picture as unisim drew it", is_signed)


class Animated(Protocol):
    figure: Any
    moving: list[Any]  # the artists that `show` changes

    def show(self, index: int) -> None: ...


def is_animation(path: Path) -> bool:
    return path.suffix.lower() in ANIMATIONS


def check_output(path: Path) -> None:
    """Raises now what drawing would raise only after a long replay."""
    try:
        from matplotlib.animation import FFMpegWriter
    except ImportError:
        raise ImportError("plotting needs Matplotlib: pip install matplotlib") from None
    if path.suffix.lower() not in PICTURES + ANIMATIONS:
        raise RecordingError(f"{path}: must end in one of {', '.join(PICTURES + ANIMATIONS)}")
    if path.suffix.lower() == ".mp4" and not FFMpegWriter.isAvailable():
        raise RecordingError(f"{path}: needs the program ffmpeg; install it, or write a .gif")
    _CHART.check(path)


def check_still(path: Path, subject: str) -> None:
    if is_animation(path):
        raise RecordingError(f"{path}: {subject} must end in {', '.join(PICTURES)}")
    check_output(path)


@contextmanager
def picture_file(path: Path) -> Iterator[Path]:
    """Gives the file to draw into. It replaces `path` only if that was drawn in this way too."""
    check_output(path)
    with _CHART.replacing(path) as draft:
        yield draft
        sign(draft)


def remove_picture(path: Path) -> None:
    """Raises if the file there is not one that unisim drew."""
    _CHART.check(path)
    path.unlink(missing_ok=True)


def save_picture(figure: Any, path: Path) -> None:
    quick = {"pil_kwargs": {"compress_level": 2}} if path.suffix.lower() == ".png" else {}
    with picture_file(path) as draft:
        _fix_layout(figure)
        figure.savefig(draft, dpi=_PICTURE_DPI, **quick)


def save_animation(
    picture: Animated, frames: int, rate: float, path: Path, colours: int = 255
) -> None:
    """`rate` is in frames a second. A GIF is the smaller, the fewer `colours` it has."""
    picture.figure.set_dpi(_ANIMATION_DPI)
    with picture_file(path) as draft:
        _fix_layout(picture.figure)
        if path.suffix.lower() == ".gif":
            _write_gif(picture, frames, min(rate, _MOST_RATE), draft, colours)
        else:
            _write_video(picture, frames, min(rate, _MOST_RATE), draft)


def _fix_layout(figure: Any) -> None:
    """Once, or each drawing would begin with a trial drawing."""
    if not figure.get_constrained_layout():
        return
    if hasattr(figure, "set_layout_engine"):
        figure.get_layout_engine().execute(figure)
        figure.set_layout_engine(None)
    else:  # Ubuntu 22.04's Matplotlib
        figure.draw_without_rendering()
        figure.set_constrained_layout(False)


def _write_gif(picture: Animated, frames: int, rate: float, path: Path, colours: int) -> None:
    """What stands still is drawn once. With one palette, it is also stored once."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from PIL import Image

    canvas: Any = FigureCanvasAgg(picture.figure)
    for artist in picture.moving:
        artist.set_animated(True)
    canvas.draw()
    background = canvas.copy_from_bbox(picture.figure.bbox)

    def pixels(index: int) -> np.ndarray:
        picture.show(index)
        canvas.restore_region(background)
        for artist in sorted(picture.moving, key=lambda artist: artist.zorder):
            picture.figure.draw_artist(artist)
        return np.array(canvas.buffer_rgba())[..., :3]

    undithered: Any = 0  # an old Pillow has no `Image.Dither`
    samples = np.vstack([pixels(k * (frames - 1) // 3) for k in range(4)])
    palette = Image.fromarray(samples).quantize(colours, method=2)  # octree, which keeps rare hues
    first, *rest = (
        Image.fromarray(pixels(k)).quantize(palette=palette, dither=undithered)
        for k in range(frames)
    )
    first.save(path, save_all=True, append_images=rest, duration=10 * round(100 / rate), loop=0)


def _write_video(picture: Animated, frames: int, rate: float, path: Path) -> None:
    from matplotlib.animation import FFMpegWriter

    writer = FFMpegWriter(fps=round(rate))
    try:
        with writer.saving(picture.figure, str(path), dpi=_ANIMATION_DPI):
            for index in range(frames):
                picture.show(index)
                writer.grab_frame()
    except (CalledProcessError, BrokenPipeError) as error:
        said = str(getattr(error, "stderr", None) or error).strip().splitlines()[-1]
        raise OSError(f"ffmpeg failed: {said}") from None
