<?xml version="1.0" encoding="UTF-8"?>
<!-- Weights, minima and maxima, ACLs, and rules that pass apps on. -->
<allocations>
  <queue name="root">
    <aclSubmitApps> </aclSubmitApps>
    <aclAdministerApps> ops</aclAdministerApps>
    <queue name="default">
      <aclSubmitApps>*</aclSubmitApps>
      <minResources>0 mb, 0 vcores</minResources>
      <maxResources>10240 mb, 0vcores</maxResources>
    </queue>
    <queue name="eng">
      <weight>3</weight>
      <maxResources>60%</maxResources>
      <aclSubmitApps>josé eng</aclSubmitApps>
      <queue name="ci">
        <maxResources>30% memory, 30% cpu</maxResources>
        <aclSubmitApps>robot</aclSubmitApps>
      </queue>
      <queue name="adhoc">
        <maxRunningApps>1</maxRunningApps>
        <schedulingPolicy>fifo</schedulingPolicy>
      </queue>
    </queue>
    <queue name="lab" type="parent">
      <aclSubmitApps> lab</aclSubmitApps>
      <maxChildResources>memory-mb=4096, vcores=4</maxChildResources>
    </queue>
  </queue>
  <defaultQueueSchedulingPolicy>drf</defaultQueueSchedulingPolicy>
  <userMaxAppsDefault>2</userMaxAppsDefault>
  <queuePlacementPolicy>
    <rule name="specified" create="false"/>
    <rule name="nestedUserQueue"><rule name="secondaryGroupExistingQueue"/></rule>
    <rule name="default"/>
  </queuePlacementPolicy>
</allocations>
