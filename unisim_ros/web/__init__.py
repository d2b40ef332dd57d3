"""The dashboard: a simulation or a recording in the browser. It needs viser, and no ROS."""

from unisim_ros.web.dashboard import Dashboard, attach
from unisim_ros.web.playback import Playback
from unisim_ros.web.serving import serve
from unisim_ros.web.source import Live, Source

__all__ = ["Dashboard", "Live", "Playback", "Source", "attach", "serve"]
