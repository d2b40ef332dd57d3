<?xml version="1.0" encoding="UTF-8"?>
<!-- The node's Fast DDS profile. transport.py fills in each word that begins with a dollar sign. -->
<profiles>
  <!-- UDP alone, where it will do. Sending through shared memory waits for locks that a dead or
       frozen reader holds, and its queue of 512 messages overflows when hundreds of robots are
       commanded at once. -->
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>unisim_udp</transport_id>
      <type>UDPv4</type>
      <!-- Linux lowers this to net.core.rmem_max. -->
      <receiveBufferSize>16777216</receiveBufferSize>
      $transport
    </transport_descriptor>
    <!-- For large_messages. A burst of megabytes overflows a reader's socket, whose size only the
         reader can choose. In shared memory it waits in the sender's segment. -->
    <transport_descriptor>
      <transport_id>unisim_shm</transport_id>
      <type>SHM</type>
      <segment_size>$segment</segment_size>
    </transport_descriptor>
  </transport_descriptors>

  <participant profile_name="unisim" is_default_profile="true">
    <rtps>
      <userTransports><transport_id>unisim_udp</transport_id>$shared_memory</userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
      <builtin>$discovery</builtin>
      <propertiesPolicy>
        <properties>
          <!-- Or each of the node's publishers would be compared with each of its subscriptions. -->
          <property><name>fastdds.ignore_local_endpoints</name><value>true</value></property>
        </properties>
      </propertiesPolicy>
    </rtps>
  </participant>

  <!-- A reader asks for what it has missed only after a heartbeat, by default one in 3 s. At ten a
       second, those of 500 robots and their answers would crowd out the messages themselves. -->
  <data_writer profile_name="unisim" is_default_profile="true">
    <topic><resourceLimitsQos><allocated_samples>1</allocated_samples></resourceLimitsQos></topic>
    <times>
      <$heartbeat><sec>1</sec><nanosec>0</nanosec></$heartbeat>
      <!-- A reader whose history is full asks for 256 messages again as soon as it has refused
           them, which would take a whole core. So plain answers after 0.1 s. In many_topics a
           request is ignored for 0.5 s after sending, which also spares a timer for each message.
           The histories of larger fleets' messages are too short for either. -->
      $repeats
    </times>
  </data_writer>

  <data_reader profile_name="unisim" is_default_profile="true">
    <topic><resourceLimitsQos><allocated_samples>1</allocated_samples></resourceLimitsQos></topic>
    <!-- Other nodes' segments are too small for a large fleet's commands, so those take UDP. -->
    $inbound
  </data_reader>

  <!-- ROS asks for a port of its own for this topic, which Fast DDS refuses beside locators. -->
  <data_reader profile_name="ros_discovery_info"/>

  <!-- A reply to a client that is not yet known fails at once, and the node sends it again. -->
  <data_writer profile_name="service">
    <qos>
      <reliability>
        <kind>RELIABLE</kind>
        <max_blocking_time><sec>0</sec><nanosec>1000000</nanosec></max_blocking_time>
      </reliability>
    </qos>
    <times>
      <$heartbeat><sec>0</sec><nanosec>25000000</nanosec></$heartbeat>
    </times>
  </data_writer>
</profiles>
