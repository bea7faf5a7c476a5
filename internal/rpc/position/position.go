// Package position names a point in the history of a cluster's state. Servers and nodes keep the
// latest that they have seen, and so can tell when a state is another cluster's or an older copy.
package position

import (
	"crypto/rand"
	"fmt"
	"regexp"
	"strings"

	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// ClusterID tells one cluster from every other.
type ClusterID string

const clusterIDLength = 16

var clusterIDPattern = regexp.MustCompile(fmt.Sprintf("^[a-z2-7]{%d}$", clusterIDLength))

// NewClusterID returns a random id.
func NewClusterID() ClusterID { return ClusterID(strings.ToLower(rand.Text()[:clusterIDLength])) }

// Check refuses what NewClusterID cannot have made.
func (id ClusterID) Check() error {
	if !clusterIDPattern.MatchString(string(id)) {
		return fmt.Errorf("%.40q is not a cluster's id, which is %d lower-case letters and digits", string(id), clusterIDLength)
	}
	return nil
}

// Position is one commit to a cluster's state. The zero value is that of one who has seen none.
type Position struct {
	Cluster ClusterID
	// Epoch is that of the term, and Revision counts the commits of all terms.
	Epoch, Revision uint64
}

// Encode returns a line of text, which has the same length for every position.
func (p Position) Encode() []byte {
	return fmt.Appendf(nil, "%s %020d %020d\n", p.Cluster, p.Epoch, p.Revision)
}

// Decode reads what Encode returned. No text at all is the zero value.
func Decode(text []byte) (p Position, err error) {
	if len(text) == 0 {
		return p, nil
	}
	if _, err := fmt.Sscanf(string(text), "%s %d %d\n", &p.Cluster, &p.Epoch, &p.Revision); err != nil {
		return Position{}, fmt.Errorf("it does not hold a cluster's id, an epoch and a revision: %w", err)
	}
	return p, p.Cluster.Check()
}

// Proto returns nil for the zero value.
func (p Position) Proto() *heddlev1.StatePosition {
	if p.Cluster == "" {
		return nil
	}
	return &heddlev1.StatePosition{ClusterId: string(p.Cluster), Epoch: p.Epoch, Revision: p.Revision}
}

// FromProto returns the zero value for nil.
func FromProto(m *heddlev1.StatePosition) (Position, error) {
	if m == nil {
		return Position{}, nil
	}
	p := Position{Cluster: ClusterID(m.GetClusterId()), Epoch: m.GetEpoch(), Revision: m.GetRevision()}
	return p, p.Cluster.Check()
}
