package api

import (
	"cmp"
	"strings"

	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	reflectionv1 "google.golang.org/grpc/reflection/grpc_reflection_v1"
	reflectionv1alpha "google.golang.org/grpc/reflection/grpc_reflection_v1alpha"

	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// audience is the set of callers that get as far as a method's handler. Cluster admins always do.
type audience uint8

const (
	clusterAdmins audience = 1 << iota
	// users are then subject to ownership and the queues' access lists, which the manager applies.
	users
	readers
	// ownNode admits a node credential that speaks for the node which the request names.
	ownNode
	anyNode
	// ownMaster admits the master of the app that the request names.
	ownMaster
	anyMaster
	// strangers need no credential.
	strangers
)

// auditing says which of a method's calls are admin actions. Refusals are recorded whatever it
// says, and so is a call that sets on_behalf_of.
type auditing uint8

const (
	never auditing = iota
	always
	// onOthersApps is for when the app that the request names is not the caller's.
	onOthersApps
)

type rule struct {
	admits audience
	audit  auditing
}

// accessRules returns the one table of who may call what. A method with no row is denied to all.
// For a stream, the request is its first message, which the handler reads before all else.
func accessRules() map[string]rule {
	const viewers = users | readers
	return map[string]rule{
		heddlev1.ApplicationService_SubmitApp_FullMethodName:  {users, never},
		heddlev1.ApplicationService_DryRunApp_FullMethodName:  {users, never},
		heddlev1.ApplicationService_ListApps_FullMethodName:   {viewers, never},
		heddlev1.ApplicationService_GetApp_FullMethodName:     {viewers | ownMaster, never},
		heddlev1.ApplicationService_ListTasks_FullMethodName:  {viewers | ownMaster, never},
		heddlev1.ApplicationService_WatchApp_FullMethodName:   {viewers | ownMaster, never},
		heddlev1.ApplicationService_ExplainApp_FullMethodName: {viewers | ownMaster, never},
		heddlev1.ApplicationService_KillApp_FullMethodName:    {users | ownMaster, onOthersApps},
		heddlev1.ApplicationService_GetJob_FullMethodName:     {users | ownMaster, onOthersApps},
		heddlev1.ApplicationService_RetryApp_FullMethodName:   {users, never},
		heddlev1.ApplicationService_KillTasks_FullMethodName:  {users, onOthersApps},
		heddlev1.ApplicationService_UpdateApp_FullMethodName:  {users, onOthersApps},
		heddlev1.ApplicationService_MoveApp_FullMethodName:    {users, onOthersApps},
		heddlev1.ApplicationService_DriveApp_FullMethodName:   {users | ownMaster, onOthersApps},
		heddlev1.ApplicationService_ReadLogs_FullMethodName:   {users | ownMaster, onOthersApps},
		heddlev1.ApplicationService_Exec_FullMethodName:       {users, always},
		heddlev1.ApplicationService_WriteInput_FullMethodName: {users, never},

		heddlev1.NodeService_ConnectNode_FullMethodName:    {ownNode, never},
		heddlev1.NodeService_WatchLogReads_FullMethodName:  {ownNode, never},
		heddlev1.NodeService_ReceiveInput_FullMethodName:   {ownNode, never},
		heddlev1.NodeService_ServeExec_FullMethodName:      {ownNode, never},
		heddlev1.NodeService_SendLogs_FullMethodName:       {ownNode, never},
		heddlev1.NodeService_ReportReplaced_FullMethodName: {ownNode, never},

		heddlev1.AdminService_GetServerInfo_FullMethodName:    {viewers | anyMaster, never},
		heddlev1.AdminService_WatchLeadership_FullMethodName:  {viewers | anyMaster | anyNode, never},
		heddlev1.AdminService_ListQueues_FullMethodName:       {viewers, never},
		heddlev1.AdminService_ListUsers_FullMethodName:        {viewers, never},
		heddlev1.AdminService_ReportUsage_FullMethodName:      {viewers, never},
		heddlev1.AdminService_ListNodes_FullMethodName:        {viewers, never},
		heddlev1.AdminService_GetNode_FullMethodName:          {viewers, never},
		heddlev1.AdminService_ListReservations_FullMethodName: {viewers, never},
		heddlev1.AdminService_GetConfigStatus_FullMethodName:  {viewers, never},
		heddlev1.AdminService_DrainNode_FullMethodName:        {users, always},
		heddlev1.AdminService_UndrainNode_FullMethodName:      {users, always},
		heddlev1.AdminService_ForgetNode_FullMethodName:       {users, always},
		heddlev1.AdminService_Reserve_FullMethodName:          {users, always},
		heddlev1.AdminService_Audit_FullMethodName:            {users, always},
		heddlev1.AdminService_ReloadConfig_FullMethodName:     {users, always},

		heddlev1.AdminService_PlanConfig_FullMethodName:         {users, never},
		heddlev1.AdminService_ApplyConfig_FullMethodName:        {users, always},
		heddlev1.AdminService_ListConfigVersions_FullMethodName: {users, never},
		heddlev1.AdminService_GetConfig_FullMethodName:          {users, never},

		heddlev1.AdminService_BackupState_FullMethodName: {clusterAdmins, always},

		heddlev1.CredentialService_IssueCredential_FullMethodName:   {clusterAdmins, always},
		heddlev1.CredentialService_ListCredentials_FullMethodName:   {clusterAdmins, never},
		heddlev1.CredentialService_RevokeCredentials_FullMethodName: {clusterAdmins, always},
		heddlev1.CredentialService_CreateSignInLink_FullMethodName:  {viewers, never},

		heddlev1.YarnService_CreateYarnToken_FullMethodName: {users, never},
		heddlev1.YarnService_RelayYarn_FullMethodName:       {ownNode, never},

		healthv1.Health_Check_FullMethodName: {strangers, never},
		healthv1.Health_List_FullMethodName:  {strangers, never},
		healthv1.Health_Watch_FullMethodName: {strangers, never},

		reflectionv1.ServerReflection_ServerReflectionInfo_FullMethodName:      {viewers, never},
		reflectionv1alpha.ServerReflection_ServerReflectionInfo_FullMethodName: {viewers, never},
	}
}

func (a audience) has(some audience) bool { return a&some != 0 }

// String lists, for a refusal, the credentials that would do.
func (a audience) String() string {
	var names []string
	for _, part := range []struct {
		audience
		name string
	}{{users, "a user's"}, {readers, "a read-only one"}, {ownNode | anyNode, "a node's"}} {
		if a.has(part.audience) {
			names = append(names, part.name)
		}
	}
	if !a.has(users) {
		names = append(names, "a cluster admin's")
	}
	return strings.Join(names, " or ")
}

// appNamed returns the app that a request is about, or "".
func appNamed(request any) string {
	switch r := request.(type) {
	case *heddlev1.DriveAppRequest:
		return r.GetAttach().GetAppId()
	case interface{ GetAppId() string }:
		return r.GetAppId()
	}
	return ""
}

// nodeNamed returns the node that a request claims to come from, or "".
func nodeNamed(request any) string {
	switch r := request.(type) {
	case *heddlev1.ConnectNodeRequest:
		return cmp.Or(r.GetRegister().GetNode().GetName(), r.GetRegisterPart().GetNode())
	case interface{ GetNode() string }:
		return r.GetNode()
	}
	return ""
}
