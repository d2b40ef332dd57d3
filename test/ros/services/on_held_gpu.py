"""The node on an emulated GPU, whose compiler waits for as long as the file `HOLD` exists."""

import os
import sys
import time

from test.backends.emulated import EmulatedCupy
from unisim_ros.ros.main import main


class Held(EmulatedCupy):
    def RawModule(self, **arguments):
        while os.path.exists(os.environ["HOLD"]):
            time.sleep(0.01)
        return super().RawModule(**arguments)


if __name__ == "__main__":
    sys.modules["cupy"] = Held()
    sys.exit(main())
