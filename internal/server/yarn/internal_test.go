package yarn

import (
	"testing"

	"google.golang.org/protobuf/proto"

	hadooppb "github.com/heddle-sched/heddle/internal/proto/hadoop"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// This only reads addresses, and dials none.
func TestPagesAreNotFetchedFromTheServersOwnAddresses(t *testing.T) {
	for address, allowed := range map[string]bool{
		"192.0.2.1:80": true, "[2001:db8::1]:80": true, "127.0.0.1:80": false, "[::ffff:127.0.0.1]:80": false, "0.0.0.0:80": false, "[fe80::1]:80": false,
	} {
		if err := checkPageAddress(address, false); (err == nil) != allowed {
			t.Errorf("%s gave %v", address, err)
		}
	}
}

func TestGPUsGoByYarnsName(t *testing.T) {
	size := resource.List{resource.CPU: 2 * resource.Core, resource.Memory: resource.GiB, resource.GPU: 3}
	encoded := resourceOf(size)
	if got, err := parseResource(encoded); err != nil || got.String() != size.String() || encoded.GetKinds()[0].GetName() != "yarn.io/gpu" {
		t.Errorf("%v came back as %v, %v", encoded, got, err)
	}
}

func FuzzToken(f *testing.F) {
	ts := tokens{key: []byte("key")}
	f.Add(ts.issue(&hadooppb.Claims{Protocol: hadooppb.Protocol_PROTOCOL_CLIENT.Enum(), User: new("ann")}, 0).GetIdentifier())
	f.Add([]byte{1})
	f.Fuzz(func(t *testing.T, identifier []byte) {
		if len(ts.password(identifier)) == 0 {
			t.Error("there is no password")
		}
		if token, err := parseToken(identifier); err == nil {
			token.caller()
		}
	})
}

func FuzzHeartbeat(f *testing.F) {
	seed, _ := proto.Marshal(&hadooppb.AllocateRequest{
		Asks:     []*hadooppb.ResourceRequest{{Place: new(anywhere), Count: new(int32(2)), Size: resourceOf(resource.List{resource.Memory: resource.GiB, resource.GPU: 1})}},
		Releases: []*hadooppb.ContainerId{{}}, Blacklist: &hadooppb.Blacklist{Additions: []string{"host"}},
	})
	f.Add(seed)
	nodes := &directory{at: map[string][]model.NodeID{"host": {"n1"}}}
	f.Fuzz(func(t *testing.T, data []byte) {
		var request hadooppb.AllocateRequest
		if proto.Unmarshal(data, &request) != nil {
			return
		}
		a := newAttempt(&hadooppb.AppId{}, 1)
		_, asks, _ := newDriver(nil, knownApp{}).readHeartbeat(a, &request, nodes)
		for _, ask := range asks {
			if size := ask.GetShape().GetResources(); ask.GetTotal() <= 0 || size.GetMemoryBytes() <= 0 || size.GetCpuMillis() <= 0 || !a.owns(ask.GetName()) {
				t.Errorf("got %v", ask)
			}
		}
	})
}
