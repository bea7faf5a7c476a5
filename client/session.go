package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/internal/sleep"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

const (
	// The wait before another stream is random, up to a bound that doubles with each failure.
	firstBackoff, maxBackoff = 100 * time.Millisecond, time.Second
	// minHeartbeat keeps a manager that names no interval from being flooded.
	minHeartbeat = 10 * time.Millisecond
)

type stream = heddlev1.ApplicationService_DriveAppClient

// session is a driver's own goroutine, which keeps a stream open and reads it.
type session struct {
	*Driver
	// app and epoch are from the latest stream.
	app       App
	epoch     uint64
	firstSync sync.Once
}

// run returns why there is no use in another stream.
func (s *session) run(ctx context.Context) error {
	for backoff := firstBackoff; ; backoff = min(2*backoff, maxBackoff) {
		began := time.Now()
		err := s.serve(ctx)
		if final, ok := errors.AsType[*Error](err); ok {
			return final
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		switch status.Code(err) {
		case codes.AlreadyExists:
			return &Error{Message: status.Convert(err).Message(), kind: ErrReplaced}
		case codes.InvalidArgument, codes.NotFound, codes.FailedPrecondition,
			codes.Unauthenticated, codes.PermissionDenied, codes.Unimplemented:
			return refusal(err)
		default:
		}
		s.mu.Lock()
		s.outage.note(err)
		s.mu.Unlock()
		if time.Since(began) > maxBackoff {
			backoff = firstBackoff
		}
		sleep.For(ctx, rand.N(backoff))
	}
}

// serve opens a stream, and returns why it ended.
func (s *session) serve(ctx context.Context) error {
	var sending sync.WaitGroup
	defer sending.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	stream, err := s.client.apps.DriveApp(ctx)
	if err != nil {
		return err
	}
	// After io.EOF, Recv has the cause.
	if err := stream.Send(&heddlev1.DriveAppRequest{Message: &heddlev1.DriveAppRequest_Attach{Attach: s.attach}}); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	for {
		response, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return errors.New("it ended the stream")
		} else if err != nil {
			return err
		}
		for _, event := range response.GetEvents() {
			if err := s.hear(event); err != nil {
				return err
			}
			if attached := event.GetAttached(); attached != nil {
				sending.Go(func() { s.send(ctx, stream, max(attached.GetHeartbeatInterval().AsDuration(), minHeartbeat)) })
			}
		}
		signal(s.news)
	}
}

// send passes on requests as they come, and a heartbeat whenever none has for an interval.
func (s *session) send(ctx context.Context, stream stream, interval time.Duration) {
	idle := time.NewTimer(interval)
	defer idle.Stop()
	for beat := false; ; {
		s.mu.Lock()
		messages := s.out.take()
		s.mu.Unlock()
		if beat && len(messages) == 0 {
			messages = append(messages, &heddlev1.DriveAppRequest{Message: &heddlev1.DriveAppRequest_Heartbeat{Heartbeat: &heddlev1.AppHeartbeat{}}})
		}
		for _, message := range messages {
			if stream.Send(message) != nil {
				return // The stream is over, and Recv says why.
			}
			idle.Reset(interval)
		}
		select {
		case <-ctx.Done():
			return
		case <-s.outgoing:
			beat = false
		case <-idle.C:
			beat = true
		}
	}
}

// hear takes one event. An error ends the stream, and an *Error the driver.
func (s *session) hear(event *heddlev1.DriveEvent) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch body := event.GetEvent().(type) {
	case *heddlev1.DriveEvent_Attached:
		return s.attached(body.Attached)
	case *heddlev1.DriveEvent_Synced:
		s.in.endSync()
		s.firstSync.Do(func() { close(s.synced) })
	case *heddlev1.DriveEvent_Reply:
		s.replied(body.Reply)
	case *heddlev1.DriveEvent_Finished:
		return s.finished(readApp(body.Finished))
	default:
		s.in.hear(event)
	}
	return nil
}

func (s *session) attached(attached *heddlev1.Attached) error {
	app := readApp(attached.GetApp())
	switch {
	case s.app.ID != "" && !app.Submitted.Equal(s.app.Submitted):
		return &Error{Message: fmt.Sprintf("the manager has lost %s, and given its id to another app", app.ID), kind: ErrNotFound}
	case attached.GetEpoch() < s.epoch:
		return fmt.Errorf("its epoch is %d, and the app has been served in the later %d", attached.GetEpoch(), s.epoch)
	case app.State.Finished():
		return s.finished(app)
	}
	s.app, s.epoch = app, attached.GetEpoch()
	s.attach = &heddlev1.Attach{AppId: s.attach.GetAppId(), MasterContainerId: s.attach.GetMasterContainerId(), Claim: attached.GetClaim()}
	s.outage.end()
	s.in.beginSync(attached.GetApp().GetGroups())
	s.out.rewind()
	return nil
}

func (s *session) finished(app App) error {
	s.last = app
	s.in.finish()
	message := fmt.Sprintf("%s has finished as %s", app.ID, app.State)
	if app.Message != "" {
		message += ": " + app.Message
	}
	return &Error{Message: message, kind: ErrFinished}
}

func (s *session) replied(reply *heddlev1.Reply) {
	for _, warning := range reply.GetWarnings() {
		s.outage.logger.Warn(warning)
	}
	r := s.out.removeAnswered(reply)
	if r == nil {
		return
	}
	var err error
	if refused := reply.GetRefusal(); refused != nil {
		err = readRefusal(refused)
	}
	switch {
	case r.answer == nil && err != nil:
		s.outage.logger.Warn("Heddle's manager refused what the driver restated", "cause", err.Error())
	case r.answer == nil:
		s.in.forget(r.message.GetAcknowledge().GetContainerIds())
	case r.message.GetLaunch() != nil && r.streams > 1 && errors.Is(err, ErrConflict):
		r.answer <- nil // An earlier stream carried it, and only the reply was lost.
	default:
		r.answer <- err
	}
}
