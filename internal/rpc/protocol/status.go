package protocol

import (
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	errorDomain      = "heddle"
	notLeadingReason = "NOT_LEADING"
	leaderKey        = "leader_address"
)

// NotLeading returns the error of a call that a server turned away unread, because it does not
// lead. Unlike after any other UNAVAILABLE, every method is safe to call again. The leader's address is
// empty if the server knows of none.
func NotLeading(message, leader string) error {
	info := &errdetails.ErrorInfo{Domain: errorDomain, Reason: notLeadingReason}
	if leader != "" {
		info.Metadata = map[string]string{leaderKey: leader}
	}
	plain := status.New(codes.Unavailable, message)
	detailed, err := plain.WithDetails(info)
	if err != nil {
		return plain.Err()
	}
	return detailed.Err()
}

// NamesLeader reports whether an error came from NotLeading, with the leader's address.
func NamesLeader(err error) bool {
	return IsNotLeading(err) && detailOf[*errdetails.ErrorInfo](err).GetMetadata()[leaderKey] != ""
}

// IsNotLeading reports whether an error came from NotLeading.
func IsNotLeading(err error) bool {
	info := detailOf[*errdetails.ErrorInfo](err)
	return info.GetDomain() == errorDomain && info.GetReason() == notLeadingReason
}

// Throttled returns how long to wait, if a call was refused only for coming too soon.
func Throttled(err error) (time.Duration, bool) {
	info := detailOf[*errdetails.RetryInfo](err)
	return info.GetRetryDelay().AsDuration(), info != nil && status.Code(err) == codes.ResourceExhausted
}

// Violation returns the field for which a request was refused, if there is one, and the reason.
func Violation(err error) (field, message string) {
	if all := detailOf[*errdetails.BadRequest](err).GetFieldViolations(); len(all) > 0 {
		return all[0].GetField(), all[0].GetDescription()
	}
	return "", status.Convert(err).Message()
}

func detailOf[Detail any](err error) (none Detail) {
	for _, detail := range status.Convert(err).Details() {
		if found, ok := detail.(Detail); ok {
			return found
		}
	}
	return none
}
