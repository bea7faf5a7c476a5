package yarn

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"

	"google.golang.org/protobuf/proto"

	"github.com/heddle-sched/heddle/config"
	hadooppb "github.com/heddle-sched/heddle/internal/proto/hadoop"
	"github.com/heddle-sched/heddle/internal/server/auth"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// recordAnnotation holds an app's AppRecord.
const recordAnnotation = "yarn/record"

// The limits on the text in a record, which keep it within those on annotations. Those on the type and
// the tags are YARN's own.
const (
	maxTypeBytes        = 20
	maxTags             = 10
	maxTagBytes         = 100
	maxURLBytes         = 2 << 10
	maxDiagnosticsBytes = 16 << 10
)

// records encrypts what the gateway stores with an app. Every user can read annotations, and write
// those of their own apps, but must neither see another's stack trace nor take another's id.
type records struct{ cipher cipher.AEAD }

func newRecords(authority *auth.Authority) records {
	block, _ := aes.NewCipher(authority.Key("YARN record")) // The key has a length that AES takes.
	gcm, _ := cipher.NewGCMWithRandomNonce(block)           // It takes any AES cipher.
	return records{gcm}
}

func (r records) seal(record *hadooppb.AppRecord, owner config.User) string {
	encoded, _ := proto.Marshal(record) // No field is required, and no text is checked.
	return base64.StdEncoding.EncodeToString(r.cipher.Seal(nil, nil, encoded, []byte(owner)))
}

// open returns nil for an app that did not come through the gateway.
func (r records) open(app *model.AppStatus) *hadooppb.AppRecord {
	sealed, err := base64.StdEncoding.DecodeString(app.Annotations[recordAnnotation])
	if err != nil {
		return nil
	}
	record := &hadooppb.AppRecord{}
	encoded, err := r.cipher.Open(nil, nil, sealed, []byte(app.User))
	if err != nil || proto.Unmarshal(encoded, record) != nil {
		return nil
	}
	return record
}
