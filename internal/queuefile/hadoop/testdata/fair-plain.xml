<?xml version="1.0"?>
<!-- No root and no rules, so YARN's default placement applies. -->
<allocations>
  <queue name="prod">
    <weight>3</weight>
    <minResources>10240 mb,0vcores</minResources>
    <fairSharePreemptionTimeout>60</fairSharePreemptionTimeout>
    <fairSharePreemptionThreshold>1.0</fairSharePreemptionThreshold>
  </queue>
  <queue name="default"/>
</allocations>
