"""A recorder in a process of its own, which subscribes as rosbag2 does: bagger.py FOLDER QUEUE

It takes bytes, and knows nothing of what they mean.
"""

import signal
import sys
import time

import rclpy
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from rosbags.rosbag2 import Writer

from unisim_ros.msg import Recording

TYPE = "unisim_ros/msg/Recording"


def main():
    stop = []
    signal.signal(signal.SIGINT, lambda *_: stop.append(True))
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("bagger")
    qos = QoSProfile(depth=int(sys.argv[2]), durability=DurabilityPolicy.TRANSIENT_LOCAL)
    with Writer(sys.argv[1], version=8) as writer:
        connections, heard, idle = {}, set(), 0

        def write(topic, data):
            nonlocal idle
            idle = 0
            writer.write(connections[topic], time.time_ns(), data)
            heard.add(topic)
            if len(heard) == 3:
                print("recording", flush=True)
                heard.add("said")

        while idle < 5:  # it empties its queues before it ends, however long that takes
            idle += bool(stop)
            for topic, types in node.get_topic_names_and_types():
                if types == [TYPE] and topic not in connections:
                    connections[topic] = writer.add_connection(topic, TYPE, msgdef="", rihs01="-")
                    callback = lambda data, topic=topic: write(topic, data)  # noqa: E731
                    node.create_subscription(Recording, topic, callback, qos, raw=True)
            rclpy.spin_once(node, timeout_sec=0.05)


if __name__ == "__main__":
    main()
