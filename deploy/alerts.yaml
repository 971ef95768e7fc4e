# Generated from config/alerts by make generate. Do not edit.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: workspace-routing
  namespace: workspace-routing
spec:
  groups:
  - name: workspace-routing
    rules:
    - alert: WorkspaceRoutingDown
      annotations:
        description: Existing URLs still work, but new workspaces get none. Look at
          the controller's pods.
        summary: No workspace-routing controller is being scraped.
      expr: absent(workspace_routing_config_valid)
      for: 10m
      labels:
        severity: critical
    - alert: WorkspaceRoutingConfigInvalid
      annotations:
        description: The controller keeps its last valid config, but cannot restart
          until this is fixed. Its log lists the problems.
        summary: The ConfigMap workspace-routing is invalid.
      expr: min(workspace_routing_config_valid) == 0
      for: 5m
      labels:
        severity: warning
    - alert: WorkspaceRoutingMeltdown
      annotations:
        description: The fault is likely in the router, not in the workspaces. Look
          at its pods and its log.
        summary: The router reports no status for any workspace route in the cluster.
      expr: max(workspace_routing_meltdown) == 1
      for: 5m
      labels:
        severity: critical
    - alert: WorkspaceRoutingStuckPreparing
      annotations:
        description: kubectl get wr -A shows what each one waits for.
        summary: Routings of class {{ $labels.class }} have been Preparing for 15
          minutes.
      expr: max by (class) (workspace_routing_routings{phase="Preparing"}) > 0
      for: 15m
      labels:
        severity: warning
    - alert: WorkspaceRoutingFailed
      annotations:
        description: A person has to act. kubectl get wr -A shows each cause.
        summary: Routings of class {{ $labels.class }} have been Failed for an hour.
      expr: max by (class) (workspace_routing_routings{phase="Failed"}) > 0
      for: 1h
      labels:
        severity: info
    - alert: WorkspaceRoutingUnanswered
      annotations:
        description: The controller cannot write their status, or no controller has
          their class. kubectl get wr -A shows them.
        summary: Routings of class {{ $labels.class }} have had no status for their
          current spec for 15 minutes.
      expr: max by (class) (workspace_routing_unanswered_routings) > 0
      for: 15m
      labels:
        severity: warning
    - alert: WorkspaceRoutingDegraded
      annotations:
        description: Their URLs are kept. The message of each one's Degraded condition
          has the cause.
        summary: Routings have been Degraded with reason {{ $labels.reason }} for
          30 minutes.
      expr: max by (reason) (workspace_routing_degraded_routings{reason!="Meltdown"})
        > 0
      for: 30m
      labels:
        severity: warning
    - alert: WorkspaceRoutingWritesFailing
      annotations:
        description: A quota, a webhook or a missing permission is the usual cause.
          The routings' messages name it.
        summary: Writes of kind {{ $labels.kind }} have been failing for 15 minutes.
      expr: sum by (kind) (rate(workspace_routing_write_errors_total[5m])) > 0
      for: 15m
      labels:
        severity: warning
    - alert: WorkspaceRoutingSlow
      annotations:
        description: Look at how fast the router writes status, and at the API server.
        summary: More than one routing in ten takes over 30 seconds to become Ready.
      expr: histogram_quantile(0.9, sum by (le) (rate(workspace_routing_time_to_ready_seconds_bucket[30m])))
        > 30
      for: 30m
      labels:
        severity: warning
    - alert: WorkspaceRoutingDriftFight
      annotations:
        description: Another controller or a webhook probably changes them. Their
          managedFields name the writers.
        summary: The controller keeps repairing objects of kind {{ $labels.kind }}.
      expr: sum by (kind) (increase(workspace_routing_drift_repairs_total[10m])) >
        10
      for: 30m
      labels:
        severity: warning
    - alert: WorkspaceRoutingSleepsPostponed
      annotations:
        description: Very many fell due at once, so it stops them slowly. Check that
          people can reach their workspaces, through the router and the login service.
        summary: The controller has been postponing the sleep of idle workspaces for
          30 minutes.
      expr: max(workspace_routing_postponed_sleeps) > 0
      for: 30m
      labels:
        severity: warning
    - alert: WorkspaceRoutingStillRetiring
      annotations:
        description: They are deleted when their workspaces stop, or after cluster.routing.retire_after.
        summary: Old routes have been serving beside their replacements for a week.
      expr: max(workspace_routing_retiring_objects) > 0
      for: 7d
      labels:
        severity: info
