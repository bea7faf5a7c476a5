<?xml version="1.0" encoding="UTF-8"?>
<!-- Absolute amounts, JSON rules that override requests, and preemption. -->
<configuration>
  <property><name>yarn.scheduler.capacity.root.queues</name><value>default,batch,teams</value></property>
  <property><name>yarn.scheduler.capacity.root.default.capacity</name><value>[memory=20Gi,vcores=20]</value></property>
  <property><name>yarn.scheduler.capacity.root.default.user-limit-factor</name><value>10</value></property>
  <property><name>yarn.scheduler.capacity.root.batch.capacity</name><value>[memory=40960,vcores=40]</value></property>
  <property><name>yarn.scheduler.capacity.root.batch.maximum-capacity</name><value>[memory=60Gi,vcores=0]</value></property>
  <property><name>yarn.scheduler.capacity.root.batch.user-limit-factor</name><value>10</value></property>
  <property><name>yarn.scheduler.capacity.root.teams.capacity</name><value>[memory=40Gi,vcores=40]</value></property>
  <property><name>yarn.scheduler.capacity.root.teams.queues</name><value>ml,ana</value></property>
  <property><name>yarn.scheduler.capacity.root.teams.disable_preemption</name><value>true</value></property>
  <property><name>yarn.scheduler.capacity.root.teams.ml.capacity</name><value>[memory=20Gi,vcores=20]</value></property>
  <property><name>yarn.scheduler.capacity.root.teams.ml.auto-create-child-queue.enabled</name><value>true</value></property>
  <property><name>yarn.scheduler.capacity.root.teams.ana.capacity</name><value>[memory=20Gi,vcores=20]</value></property>
  <property><name>yarn.scheduler.capacity.root.teams.ana.disable_preemption</name><value>false</value></property>
  <property><name>yarn.scheduler.capacity.root.teams.ana.user-limit-factor</name><value>10</value></property>
  <property><name>yarn.resourcemanager.scheduler.monitor.enable</name><value>true</value></property>
  <property><name>yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill</name><value>7000</value></property>
  <property><name>yarn.scheduler.capacity.queue-mappings-override.enable</name><value>true</value></property>
  <property><name>yarn.scheduler.capacity.mapping-rule-format</name><value>json</value></property>
  <property><name>yarn.scheduler.capacity.mapping-rule-json</name><value>{"rules": [
    {"type": "group", "matches": "banned", "policy": "reject"},
    {"type": "user", "matches": "*", "policy": "specified", "create": false},
    {"type": "application", "matches": "nightly[1]", "policy": "custom", "customPlacement": "batch"},
    {"type": "group", "matches": "temps", "policy": "setDefaultQueue", "value": "root.batch"},
    {"type": "user", "matches": "*", "policy": "primaryGroupUser", "parentQueue": "root.teams"},
    {"type": "user", "matches": "*", "policy": "user", "fallbackResult": "placeDefault"}
  ]}</value></property>
</configuration>
