<!DOCTYPE node PUBLIC "-//freedesktop//DTD D-BUS Object Introspection 1.0//EN"
  "https://www.freedesktop.org/standards/dbus/1.0/introspect.dtd">
<!-- SPDX-License-Identifier: MIT -->
<!-- The options, results and errors are in org.sqttd.Tracer1(5). -->
<node>
  <!-- At /org/sqttd/Tracer1. -->
  <interface name="org.sqttd.Tracer1.Manager">
    <property name="Version" type="s" access="read">
      <annotation name="org.freedesktop.DBus.Property.EmitsChangedSignal" value="const"/>
    </property>
    <method name="ListGpus">
      <arg name="gpus" type="aa{sv}" direction="out"/>
    </method>
    <method name="ListProcesses">
      <arg name="processes" type="aa{sv}" direction="out"/>
    </method>
    <method name="ListCounters">
      <arg name="gpu" type="s" direction="in"/>
      <arg name="counters" type="aa{sv}" direction="out"/>
    </method>
    <!-- Replies when the file is written. -->
    <method name="Capture">
      <annotation name="org.gtk.GDBus.C.UnixFD" value="true"/>
      <arg name="output" type="h" direction="in"/>
      <arg name="options" type="a{sv}" direction="in"/>
      <arg name="result" type="a{sv}" direction="out"/>
    </method>
    <!-- Replies once the caller is authorised. Subscribe to JobFinished first. -->
    <method name="StartCapture">
      <annotation name="org.gtk.GDBus.C.UnixFD" value="true"/>
      <arg name="output" type="h" direction="in"/>
      <arg name="options" type="a{sv}" direction="in"/>
      <arg name="job" type="o" direction="out"/>
    </method>
    <!-- Replies once it watches. Subscribe to Saved and JobFinished first. -->
    <method name="StartWatch">
      <annotation name="org.gtk.GDBus.C.UnixFD" value="true"/>
      <arg name="output" type="h" direction="in"/>
      <arg name="options" type="a{sv}" direction="in"/>
      <arg name="job" type="o" direction="out"/>
    </method>
    <method name="SaveWatches">
      <annotation name="org.gtk.GDBus.C.UnixFD" value="true"/>
      <arg name="options" type="a{sv}" direction="in"/>
      <arg name="count" type="t" direction="out"/>
    </method>
    <!-- Replies once the job is ready for Begin. -->
    <method name="Arm">
      <annotation name="org.gtk.GDBus.C.UnixFD" value="true"/>
      <arg name="options" type="a{sv}" direction="in"/>
      <arg name="job" type="o" direction="out"/>
    </method>
    <method name="Diagnose">
      <arg name="report" type="a{sv}" direction="out"/>
    </method>
    <method name="SelfTest">
      <arg name="options" type="a{sv}" direction="in"/>
      <arg name="report" type="a{sv}" direction="out"/>
    </method>
    <!-- Sent to the job's owner alone. -->
    <signal name="JobFinished">
      <arg name="job" type="o"/>
      <arg name="result" type="a{sv}"/>
    </signal>
    <!-- Likewise, for each file of a watch or an armed capture. -->
    <signal name="Saved">
      <arg name="job" type="o"/>
      <arg name="result" type="a{sv}"/>
    </signal>
    <!-- Sent to a caller that gave the option "verbose", with the serial number of its call. -->
    <signal name="Log">
      <arg name="serial" type="u"/>
      <arg name="text" type="s"/>
    </signal>
  </interface>

  <!-- At the path that StartCapture, StartWatch or Arm gives, and for its caller alone. -->
  <interface name="org.sqttd.Tracer1.Job">
    <property name="State" type="s" access="read">
      <annotation name="org.freedesktop.DBus.Property.EmitsChangedSignal" value="false"/>
    </property>
    <property name="Progress" type="d" access="read">
      <annotation name="org.freedesktop.DBus.Property.EmitsChangedSignal" value="false"/>
    </property>
    <property name="Status" type="a{sv}" access="read">
      <annotation name="org.freedesktop.DBus.Property.EmitsChangedSignal" value="false"/>
    </property>
    <!-- For an armed capture. It replies once the trace runs. -->
    <method name="Begin">
      <annotation name="org.gtk.GDBus.C.UnixFD" value="true"/>
      <arg name="output" type="h" direction="in"/>
      <arg name="drm_fd" type="i" direction="out"/>
      <arg name="settled_ns" type="t" direction="out"/>
    </method>
    <method name="End">
      <arg name="moment_ns" type="t" direction="in"/>
    </method>
    <!-- For a watch: fires it, and gives it the next file. -->
    <method name="Save"/>
    <method name="Continue">
      <annotation name="org.gtk.GDBus.C.UnixFD" value="true"/>
      <arg name="output" type="h" direction="in"/>
    </method>
    <!-- Ends the window now and keeps what is there. -->
    <method name="Stop"/>
    <!-- Ends the job and keeps nothing. -->
    <method name="Cancel"/>
  </interface>
</node>
