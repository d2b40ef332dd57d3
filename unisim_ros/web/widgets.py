"""Carries what a viewer does from the server's thread to the stepping thread."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

MAX_WAITING = 64  # of one viewer's requests; older ones are dropped


class Widgets:
    """One viewer's. Actions run when the stepping thread takes them from `requests`."""

    def __init__(self, gui: Any, wake: threading.Event) -> None:
        self.gui, self._wake = gui, wake
        self._waiting: deque[tuple[object, Callable[[], object]]] = deque(maxlen=MAX_WAITING)

    def requests(self) -> Iterator[Callable[[], object]]:
        """Of several values in a row from one widget, as from a dragged slider, only the last."""
        taken = [self._waiting.popleft() for _ in range(len(self._waiting))]
        for k, (widget, action) in enumerate(taken, 1):
            if widget is None or k == len(taken) or taken[k][0] is not widget:
                yield action

    def on_change(self, widget: Any, action: Callable[[Any], object]) -> Any:
        async def changed(event: Any) -> None:
            if event.client is not None:  # else it was the dashboard that set it
                self._ask(widget, partial(action, widget.value))

        widget.on_update(changed)
        return widget

    def button(self, label: str, action: Callable[[], object], **look: Any) -> Any:
        return self.on_click(self.gui.add_button(label, **look).on_click, lambda _: action())

    def buttons(self, label: str, actions: dict[str, Callable[[], object]]) -> None:
        group = self.gui.add_button_group(label, list(actions))

        async def pressed(_: object) -> None:
            if group.value in actions:
                self._ask(None, actions[group.value])

        group.on_click(pressed)

    def on_click(self, register: Callable[[Any], object], action: Callable[[Any], object]) -> None:
        async def clicked(event: Any) -> None:
            self._ask(None, partial(action, event))

        register(clicked)

    def switches(self, labels: Iterable[str]) -> set[str]:
        """Checkboxes, and the set of those that are ticked."""
        ticked = set(labels)
        for label in labels:

            def switch(on: bool, label: str = label) -> None:
                (ticked.add if on else ticked.discard)(label)

            self.on_change(self.gui.add_checkbox(label, True), switch)
        return ticked

    def _ask(self, widget: object, action: Callable[[], object]) -> None:
        self._waiting.append((widget, action))
        self._wake.set()
