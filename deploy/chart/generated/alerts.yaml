# Generated from config/alerts/rules.yaml by make generate. Do not edit.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: workspace-routing
  namespace: workspace-routing
spec:
  groups:
    # Every replica exports the gauges, so they use max or min. Only the leader increments the counters, so they use sum.
    - name: workspace-routing
      rules:
        - alert: WorkspaceRoutingDown
          expr: absent(workspace_routing_config_valid)
          for: 10m
          labels: {severity: critical}
          annotations:
            summary: No workspace-routing controller is being scraped.
            description: Existing URLs still work, but new workspaces get none. Look at the controller's pods.
        - alert: WorkspaceRoutingConfigInvalid
          expr: min(workspace_routing_config_valid) == 0
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: The ConfigMap workspace-routing is invalid.
            description: The controller keeps its last valid config, but cannot restart until this is fixed. Its log lists the problems.
        - alert: WorkspaceRoutingMeltdown
          expr: max(workspace_routing_meltdown) == 1
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: The router reports no status for any workspace route in the cluster.
            description: The fault is likely in the router, not in the workspaces. Look at its pods and its log.
        - alert: WorkspaceRoutingStuckPreparing
          expr: max by (class) (workspace_routing_routings{phase="Preparing"}) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Routings of class {{ $labels.class }} have been Preparing for 15 minutes.
            description: kubectl get wr -A shows what each one waits for.
        - alert: WorkspaceRoutingFailed
          expr: max by (class) (workspace_routing_routings{phase="Failed"}) > 0
          for: 1h
          labels: {severity: info}
          annotations:
            summary: Routings of class {{ $labels.class }} have been Failed for an hour.
            description: A person has to act. kubectl get wr -A shows each cause.
        - alert: WorkspaceRoutingUnanswered
          expr: max by (class) (workspace_routing_unanswered_routings) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Routings of class {{ $labels.class }} have had no status for their current spec for 15 minutes.
            description: The controller cannot write their status, or no controller has their class. kubectl get wr -A shows them.
        - alert: WorkspaceRoutingDegraded
          expr: max by (reason) (workspace_routing_degraded_routings{reason!="Meltdown"}) > 0
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: Routings have been Degraded with reason {{ $labels.reason }} for 30 minutes.
            description: Their URLs are kept. The message of each one's Degraded condition has the cause.
        - alert: WorkspaceRoutingWritesFailing
          expr: sum by (kind) (rate(workspace_routing_write_errors_total[5m])) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Writes of kind {{ $labels.kind }} have been failing for 15 minutes.
            description: A quota, a webhook or a missing permission is the usual cause. The routings' messages name it.
        - alert: WorkspaceRoutingSlow
          expr: histogram_quantile(0.9, sum by (le) (rate(workspace_routing_time_to_ready_seconds_bucket[30m]))) > 30
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: More than one routing in ten takes over 30 seconds to become Ready.
            description: Look at how fast the router writes status, and at the API server.
        - alert: WorkspaceRoutingDriftFight
          expr: sum by (kind) (increase(workspace_routing_drift_repairs_total[10m])) > 10
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: The controller keeps repairing objects of kind {{ $labels.kind }}.
            description: Another controller or a webhook probably changes them. Their managedFields name the writers.
        - alert: WorkspaceRoutingSleepsPostponed
          expr: max(workspace_routing_postponed_sleeps) > 0
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: The controller has been postponing the sleep of idle workspaces for 30 minutes.
            description: Very many fell due at once, so it stops them slowly. Check that people can reach their workspaces, through the router and the login service.
        - alert: WorkspaceRoutingStillRetiring
          expr: max(workspace_routing_retiring_objects) > 0
          for: 7d
          labels: {severity: info}
          annotations:
            summary: Old routes have been serving beside their replacements for a week.
            description: They are deleted when their workspaces stop, or after cluster.routing.retire_after.
