"""Write pictures as a GIF, a frame at a time: Pillow's `save` would hold a gigabyte for the longest episodes."""

from typing import BinaryIO

import numpy as np
from matplotlib.colors import to_rgb
from numpy.typing import NDArray
from PIL import GifImagePlugin, Image

from pyrec.gym.picture import INKS

_SHADES = 6  # from each ink towards the white paper, for smooth edges
_UNCHANGED = len(INKS) * _SHADES + 1  # the transparent colour, after the shades and white
_KEEP_FRAME = 1  # the GIF's disposal method: the next frame is drawn over this one


class GifWriter:
    def __init__(self, file: BinaryIO, fps: float) -> None:
        self._file, self._milliseconds = file, 10 * round(100 / fps)
        strengths = np.arange(1, _SHADES + 1)[:, None] / _SHADES
        shades = [1 - strengths * (1 - np.array(to_rgb(ink))) for ink in INKS]
        self._colours = np.round(255 * np.vstack([np.ones(3), *shades])).astype(np.uint8).tobytes()
        self._palette = Image.new("P", (1, 1))
        self._palette.putpalette(self._colours)
        self._shown: NDArray[np.uint8] | None = None

    def add(self, picture: NDArray[np.uint8]) -> None:
        frame = Image.fromarray(picture).quantize(palette=self._palette, dither=Image.Dither.NONE)
        pixels = np.array(frame)
        if self._shown is None:
            frame.putpalette(self._colours + bytes(3))
            self._file.writelines(GifImagePlugin.getheader(frame, info={"loop": 0})[0])
            options = {}
        else:
            frame = Image.fromarray(np.where(pixels == self._shown, np.uint8(_UNCHANGED), pixels))
            options = {"transparency": _UNCHANGED}
        self._file.writelines(
            GifImagePlugin.getdata(frame, (0, 0), duration=self._milliseconds, disposal=_KEEP_FRAME, **options)
        )
        self._shown = pixels

    def finish(self) -> None:
        self._file.write(b";")
