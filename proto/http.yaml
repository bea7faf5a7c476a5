# The HTTP route of each RPC. They are kept out of the protos, so that those need no imports from googleapis.
type: google.api.Service
config_version: 3
http:
  rules:
    - {selector: heddle.v1.ApplicationService.SubmitApp, post: "/v1/apps", body: "job"}
    - {selector: heddle.v1.ApplicationService.DryRunApp, post: "/v1/apps/dry-run", body: "job"}
    - {selector: heddle.v1.ApplicationService.ListApps, get: "/v1/apps"}
    - {selector: heddle.v1.ApplicationService.GetApp, get: "/v1/apps/{app_id}"}
    - {selector: heddle.v1.ApplicationService.GetJob, get: "/v1/apps/{app_id}/job"}
    - {selector: heddle.v1.ApplicationService.ListTasks, get: "/v1/apps/{app_id}/tasks"}
    - {selector: heddle.v1.ApplicationService.ExplainApp, get: "/v1/apps/{app_id}/why"}
    - {selector: heddle.v1.ApplicationService.WatchApp, get: "/v1/apps/{app_id}/watch"}
    - {selector: heddle.v1.ApplicationService.ReadLogs, get: "/v1/apps/{app_id}/logs"}
    - {selector: heddle.v1.ApplicationService.KillApp, post: "/v1/apps/{app_id}/kill", body: "*"}
    - {selector: heddle.v1.ApplicationService.KillTasks, post: "/v1/apps/{app_id}/tasks/kill", body: "*"}
    - {selector: heddle.v1.ApplicationService.UpdateApp, post: "/v1/apps/{app_id}/update", body: "*"}
    - {selector: heddle.v1.ApplicationService.MoveApp, post: "/v1/apps/{app_id}/move", body: "*"}
    - {selector: heddle.v1.ApplicationService.RetryApp, post: "/v1/apps/{app_id}/retry", body: "*"}

    - {selector: heddle.v1.AdminService.GetServerInfo, get: "/v1/server"}
    - {selector: heddle.v1.AdminService.WatchLeadership, get: "/v1/server/leadership"}
    - {selector: heddle.v1.AdminService.ListQueues, get: "/v1/queues"}
    - {selector: heddle.v1.AdminService.ListUsers, get: "/v1/users"}
    - {selector: heddle.v1.AdminService.ReportUsage, get: "/v1/usage"}
    - {selector: heddle.v1.AdminService.ListNodes, get: "/v1/nodes"}
    - {selector: heddle.v1.AdminService.GetNode, get: "/v1/nodes/{node}"}
    - {selector: heddle.v1.AdminService.DrainNode, post: "/v1/nodes/{node}/drain", body: "*"}
    - {selector: heddle.v1.AdminService.UndrainNode, post: "/v1/nodes/{node}/undrain", body: "*"}
    - {selector: heddle.v1.AdminService.ForgetNode, post: "/v1/nodes/{node}/forget", body: "*"}
    - {selector: heddle.v1.AdminService.Reserve, post: "/v1/nodes/{node}/reserve", body: "*"}
    - {selector: heddle.v1.AdminService.ListReservations, get: "/v1/reservations"}
    - {selector: heddle.v1.AdminService.Audit, post: "/v1/audit", body: "*"}
    - {selector: heddle.v1.AdminService.GetConfig, get: "/v1/config"}
    - {selector: heddle.v1.AdminService.GetConfigStatus, get: "/v1/config/status"}
    - {selector: heddle.v1.AdminService.ListConfigVersions, get: "/v1/config/versions"}
    - {selector: heddle.v1.AdminService.PlanConfig, post: "/v1/config/plan", body: "*"}
    - {selector: heddle.v1.AdminService.ApplyConfig, post: "/v1/config/apply", body: "*"}
    - {selector: heddle.v1.AdminService.ReloadConfig, post: "/v1/config/reload", body: "*"}

    - {selector: heddle.v1.CredentialService.IssueCredential, post: "/v1/credentials", body: "*"}
    - {selector: heddle.v1.CredentialService.ListCredentials, get: "/v1/credentials"}
    - {selector: heddle.v1.CredentialService.RevokeCredentials, post: "/v1/credentials/revoke", body: "*"}
    - {selector: heddle.v1.CredentialService.CreateSignInLink, post: "/v1/sign-in-links", body: "*"}

    - {selector: heddle.v1.YarnService.CreateYarnToken, post: "/v1/yarn-tokens", body: "*"}

    - {selector: heddle.v1.NodeService.ReportReplaced, post: "/v1/nodes/{node}/replaced", body: "*"}
