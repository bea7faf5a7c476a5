package wire

import (
	"errors"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// classes lists how each class of refusal is sent: as a status, and on a stream that stays open.
//
//nolint:gochecknoglobals // A table that never changes.
var classes = [...]struct {
	status   codes.Code
	inStream heddlev1.RefusalCode
}{
	0:               {codes.Internal, heddlev1.RefusalCode_REFUSAL_CODE_UNSPECIFIED},
	model.Invalid:   {codes.InvalidArgument, heddlev1.RefusalCode_REFUSAL_CODE_INVALID_ARGUMENT},
	model.NotFound:  {codes.NotFound, heddlev1.RefusalCode_REFUSAL_CODE_NOT_FOUND},
	model.Denied:    {codes.PermissionDenied, heddlev1.RefusalCode_REFUSAL_CODE_PERMISSION_DENIED},
	model.Conflict:  {codes.FailedPrecondition, heddlev1.RefusalCode_REFUSAL_CODE_FAILED_PRECONDITION},
	model.Exhausted: {codes.ResourceExhausted, heddlev1.RefusalCode_REFUSAL_CODE_RESOURCE_EXHAUSTED},
}

// Status converts a refusal that ends a call. Its field, if it has one, is in a BadRequest detail.
func Status(refusal *model.Refusal) *status.Status {
	plain := status.New(classes[refusal.Code].status, protocol.Clip(refusal.Error()))
	if refusal.Field == "" {
		return plain
	}
	detailed, err := plain.WithDetails(&errdetails.BadRequest{FieldViolations: []*errdetails.BadRequest_FieldViolation{
		{Field: protocol.Clip(refusal.Field), Description: protocol.Clip(refusal.Message)},
	}})
	if err != nil {
		return plain
	}
	return detailed
}

// ReadStatus returns the refusal that a call's error carries, if its code is that of one.
func ReadStatus(err error) (*model.Refusal, bool) {
	for code := model.Invalid; int(code) < len(classes); code++ {
		if classes[code].status == status.Code(err) {
			field, message := protocol.Violation(err)
			return &model.Refusal{Code: code, Field: field, Message: message}, true
		}
	}
	return nil, false
}

// Refusal converts an error that is sent on a stream. It returns nil for nil.
func Refusal(err error) *heddlev1.Refusal {
	if err == nil {
		return nil
	}
	refusal, ok := errors.AsType[*model.Refusal](err)
	if !ok {
		refusal = &model.Refusal{Message: err.Error()}
	}
	return &heddlev1.Refusal{
		Code:    classes[refusal.Code].inStream,
		Field:   protocol.Clip(refusal.Field),
		Message: protocol.Clip(refusal.Message),
	}
}

// ReadRefusal is the inverse of Refusal.
func ReadRefusal(m *heddlev1.Refusal) error {
	if m == nil {
		return nil
	}
	refusal := &model.Refusal{Field: m.GetField(), Message: m.GetMessage()}
	for code := model.Invalid; int(code) < len(classes); code++ {
		if classes[code].inStream == m.GetCode() {
			refusal.Code = code
		}
	}
	return refusal
}
