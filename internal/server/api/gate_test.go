package api

import (
	"errors"
	"testing"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/model"
)

func TestAMethodWithNoRuleIsDeniedEvenToAClusterAdmin(t *testing.T) {
	g := &gate{Options: &Options{LeaderState: NewLeaderState(), AdminUsers: []config.User{anonymous}}}
	if _, err := (&call{gate: g, method: "/new.Service/Method", rule: rule{admits: clusterAdmins}}).admit(t.Context()); err != nil {
		t.Fatalf("with a rule: %v", err)
	}
	_, err := (&call{gate: g, method: "/new.Service/Method"}).admit(t.Context())
	if refusal, ok := errors.AsType[*model.Refusal](err); !ok || refusal.Code != model.Denied {
		t.Errorf("with none: %v", err)
	}
}
