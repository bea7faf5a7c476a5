package yarn

import (
	"errors"
	"fmt"

	"google.golang.org/protobuf/proto"

	hadooppb "github.com/heddle-sched/heddle/internal/proto/hadoop"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/yarn/hadoopconf"
	"github.com/heddle-sched/heddle/internal/yarn/launch"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// processOf returns the task's process for a container. Programs copy all their tokens to the containers
// that they start, and those that are good here are taken out: a container has no use for its user's.
func (c *call) processOf(spec *hadooppb.Launch, context *hadooppb.LaunchContext) (model.Process, error) {
	if err := launch.Check(context); err != nil {
		return model.Process{}, err
	}
	tokens, err := hadoopconf.ParseTokens(context.GetTokens())
	if err != nil {
		return model.Process{}, err
	}
	for _, kind := range []hadoopconf.TokenKind{hadoopconf.UserToken, hadoopconf.MasterToken, hadoopconf.NodeToken} {
		tokens.Remove(kind)
	}
	spec.Context, spec.User, spec.Servers = proto.CloneOf(context), c.token.User, c.options.Servers(c.ctx)
	spec.Context.Tokens = tokens.Encode()
	return launch.Process(spec)
}

func (c *call) startContainers(request *hadooppb.StartRequest) (*hadooppb.StartResponse, error) {
	d, a, err := c.enter()
	if err != nil {
		return nil, err
	}
	response := &hadooppb.StartResponse{}
	for _, start := range request.GetStarts() {
		id := a.idOf(string(start.GetToken().GetIdentifier()))
		switch err := c.startContainer(d, a, start); {
		case isPassing(err):
			return nil, err
		case err != nil:
			// The master looks for the failure under the id that it knows, which may be another attempt's.
			if len(request.GetStarts()) == 1 {
				return nil, err
			}
			response.Failed = append(response.Failed, failure(id, err))
		default:
			response.Succeeded = append(response.Succeeded, id)
		}
	}
	return response, nil
}

func (c *call) startContainer(d *driver, a *attempt, start *hadooppb.ContainerStart) error {
	name := string(start.GetToken().GetIdentifier())
	d.mu.Lock()
	container := a.named(name)
	d.mu.Unlock()
	switch services := start.GetContext().GetServices(); {
	case container == nil:
		return fmt.Errorf("%.64q has ended, or is not a container of attempt %d of %s", name, a.number, launch.AppName(a.app))
	case len(services) > 0:
		return fmt.Errorf("the auxiliary service %.64q is not supported by Heddle; for Spark, leave spark.shuffle.service.enabled off", services[0].GetName())
	}
	process, err := c.processOf(&hadooppb.Launch{Container: container.id}, start.GetContext())
	if err != nil {
		return err
	}
	err = d.request(&heddlev1.DriveAppRequest{Message: &heddlev1.DriveAppRequest_Launch{
		Launch: &heddlev1.LaunchContainer{ContainerId: name, Process: wire.Process(&process)},
	}})
	if hasCode(err, model.Conflict) { // It is launched already, so the answer to an earlier call was lost.
		return nil
	}
	return err
}

func (c *call) stopContainers(request *hadooppb.ContainersRequest) (*hadooppb.StopResponse, error) {
	d, a, err := c.enter()
	if errors.Is(err, errAppEnded) {
		return &hadooppb.StopResponse{Succeeded: request.GetIds()}, nil
	} else if err != nil {
		return nil, err
	}
	response := &hadooppb.StopResponse{}
	var live []string
	d.mu.Lock()
	for _, id := range request.GetIds() {
		container, err := a.find(id)
		if err != nil {
			response.Failed = append(response.Failed, failure(id, err))
			continue
		}
		response.Succeeded = append(response.Succeeded, id)
		if container != nil {
			container.stopped, live = true, append(live, container.name)
		}
	}
	d.mu.Unlock()
	return response, d.request(release(live))
}

// describeContainers knows only of live ones. Heartbeats tell how the others ended.
func (c *call) describeContainers(request *hadooppb.ContainersRequest) (*hadooppb.StatusesResponse, error) {
	d, a, err := c.enter()
	if err != nil {
		return nil, err
	}
	response := &hadooppb.StatusesResponse{}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, id := range request.GetIds() {
		container, err := a.find(id)
		if err == nil && container == nil {
			err = fmt.Errorf("%s has ended", launch.ContainerName(id))
		}
		if err != nil {
			response.Failed = append(response.Failed, failure(id, err))
			continue
		}
		response.Statuses = append(response.Statuses, &hadooppb.ContainerStatus{
			Id: id, State: hadooppb.ContainerState_CONTAINER_RUNNING.Enum(), ExitStatus: new(int32(exitNotYet)),
		})
	}
	return response, nil
}

func failure(id *hadooppb.ContainerId, err error) *hadooppb.ContainerFailure {
	return &hadooppb.ContainerFailure{Id: id, Exception: &hadooppb.Exception{Class: new(string(yarnException)), Message: new(err.Error()), Trace: new("")}}
}
