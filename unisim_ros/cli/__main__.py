import sys

from unisim_ros.cli.main import main

sys.exit(main())
