package launch

import (
	"fmt"
	"strconv"
	"strings"

	hadooppb "github.com/heddle-sched/heddle/internal/proto/hadoop"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// AppName returns an app's id as YARN writes it.
func AppName(app *hadooppb.AppId) string {
	return fmt.Sprintf("application_%d_%04d", app.GetClusterTimestamp(), app.GetId())
}

// ParseAppName is the inverse of AppName.
func ParseAppName(text string) (*hadooppb.AppId, error) {
	rest, prefixed := strings.CutPrefix(text, "application_")
	first, second, _ := strings.Cut(rest, "_")
	timestamp, timestampErr := strconv.ParseInt(first, 10, 64)
	number, numberErr := strconv.ParseInt(second, 10, 32)
	if !prefixed || timestampErr != nil || numberErr != nil {
		return nil, fmt.Errorf("%.64q is not an id of YARN's, such as application_1767225600000_0012", text)
	}
	return &hadooppb.AppId{ClusterTimestamp: &timestamp, Id: new(int32(number))}, nil
}

// A container's number has an epoch above its serial.
const (
	serialBits = 40
	epochBits  = 23
)

// ContainerID returns YARN's id for a container. Its number is Heddle's serial, with how much later
// than the app's its epoch is, so that it is the same for every server that comes to lead.
func ContainerID(app *hadooppb.AppId, attempt int32, id model.ContainerID) *hadooppb.ContainerId {
	epoch := (uint64(id.Epoch) - uint64(app.GetClusterTimestamp())) % (1 << epochBits)
	return &hadooppb.ContainerId{Attempt: &hadooppb.AttemptId{App: app, Attempt: &attempt}, Id: new(int64(epoch<<serialBits | id.Serial%(1<<serialBits)))}
}

// ContainerName returns a container's id as YARN writes it.
func ContainerName(id *hadooppb.ContainerId) string {
	var epoch string
	if number := id.GetId() >> serialBits; number > 0 {
		epoch = fmt.Sprintf("e%02d_", number)
	}
	app := id.GetAttempt().GetApp()
	return fmt.Sprintf("container_%s%d_%04d_%02d_%06d", epoch, app.GetClusterTimestamp(), app.GetId(), id.GetAttempt().GetAttempt(), id.GetId()%(1<<serialBits))
}
