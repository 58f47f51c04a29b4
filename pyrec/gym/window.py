"""The window of `render("human")`."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

_DPI = 100


class Window:
    """Shows pictures without waiting; with no display, nothing appears.

    It is not among pyplot's figures, so a script's own plots never land in it.
    """

    def __init__(self, picture: NDArray[np.uint8]) -> None:
        self.figure = Figure((picture.shape[1] / _DPI, picture.shape[0] / _DPI), _DPI)
        self._image = self.figure.add_axes((0, 0, 1, 1), frameon=False, xticks=[], yticks=[]).imshow(picture)
        probe = plt.figure()  # pyplot picks the backend
        canvas = type(probe.canvas)
        plt.close(probe)
        self._manager = canvas.new_manager(self.figure, 0) if canvas.required_interactive_framework else None
        if self._manager:
            self._manager.show()

    def show(self, picture: NDArray[np.uint8]) -> None:
        self._image.set_data(picture)
        if self._manager:
            self.figure.canvas.draw_idle()
            self.figure.canvas.flush_events()

    def close(self) -> None:
        if self._manager:
            self._manager.destroy()
