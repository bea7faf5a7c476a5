<?xml version="1.0" encoding="UTF-8"?>
<!-- Percentages and weights, limits, ACLs, old-style mappings and created leaves. -->
<configuration>
  <property><name>yarn.scheduler.capacity.maximum-applications</name><value>100</value></property>
  <property><name>yarn.scheduler.capacity.root.queues</name><value>prod,dev,default,old,users</value></property>
  <property><name>yarn.scheduler.capacity.root.acl_submit_applications</name><value>boss</value></property>
  <property><name>yarn.scheduler.capacity.root.acl_administer_queue</name><value> ops</value></property>
  <property><name>yarn.scheduler.capacity.root.prod.capacity</name><value>50</value></property>
  <property><name>yarn.scheduler.capacity.root.prod.queues</name><value>etl,reports</value></property>
  <property><name>yarn.scheduler.capacity.root.prod.acl_submit_applications</name><value> prod</value></property>
  <property><name>yarn.scheduler.capacity.root.prod.etl.capacity</name><value>4w</value></property>
  <property><name>yarn.scheduler.capacity.root.prod.etl.acl_submit_applications</name><value>josé</value></property>
  <property><name>yarn.scheduler.capacity.root.prod.etl.maximum-allocation-mb</name><value>4096</value></property>
  <property><name>yarn.scheduler.capacity.root.prod.reports.capacity</name><value>1w</value></property>
  <property><name>yarn.scheduler.capacity.root.prod.reports.user-limit-factor</name><value>-1</value></property>
  <property><name>yarn.scheduler.capacity.root.prod.reports.maximum-capacity</name><value>30</value></property>
  <property><name>yarn.scheduler.capacity.root.prod.reports.maximum-application-lifetime</name><value>600</value></property>
  <property><name>yarn.scheduler.capacity.root.dev.capacity</name><value>20</value></property>
  <property><name>yarn.scheduler.capacity.root.dev.user-limit-factor</name><value>2</value></property>
  <property><name>yarn.scheduler.capacity.root.dev.max-parallel-apps</name><value>1</value></property>
  <property><name>yarn.scheduler.capacity.root.dev.maximum-applications</name><value>2</value></property>
  <property><name>yarn.scheduler.capacity.root.dev.acl_submit_applications</name><value>*</value></property>
  <property><name>yarn.scheduler.capacity.root.default.capacity</name><value>10</value></property>
  <property><name>yarn.scheduler.capacity.root.default.acl_submit_applications</name><value>*</value></property>
  <property><name>yarn.scheduler.capacity.root.old.capacity</name><value>10</value></property>
  <property><name>yarn.scheduler.capacity.root.old.state</name><value>STOPPED</value></property>
  <property><name>yarn.scheduler.capacity.root.users.capacity</name><value>10</value></property>
  <property><name>yarn.scheduler.capacity.root.users.acl_submit_applications</name><value> staff</value></property>
  <property><name>yarn.scheduler.capacity.root.users.auto-queue-creation-v2.enabled</name><value>true</value></property>
  <property><name>yarn.scheduler.capacity.root.users.auto-queue-creation-v2.leaf-template.maximum-capacity</name><value>5</value></property>
  <property><name>yarn.scheduler.capacity.queue-mappings</name><value>u:josé:etl,g:analysts:prod.reports,g:staff:users.%user</value></property>
</configuration>
