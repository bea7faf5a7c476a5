package reload

import (
	"bytes"
	"context"
	"slices"

	storedv1 "github.com/heddle-sched/heddle/internal/proto/heddle/stored/v1"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// updateOwnFile writes the config in force to a file that is the server's own and holds an earlier
// version, since an edit of that would undo the changes after it. Any other content is someone's work.
func (r *Reloader) updateOwnFile(ctx context.Context, source heddlev1.ConfigSource) error {
	if r.Rewrite == nil {
		return nil
	}
	file, text := r.read(), r.current().GetText()
	isVersion := slices.ContainsFunc(r.History(), func(c *storedv1.Config) bool { return bytes.Equal(c.GetText(), file.Data) })
	if !isVersion || file.Open || !r.isHandled(file) || bytes.Equal(file.Data, text) {
		return nil
	}
	err := r.Rewrite(text)
	if err != nil {
		r.Logger.Error("the queue file has fallen behind, and could not be written", "path", r.Path, "error", err)
		return nil // The status says that it is superseded.
	}
	r.Logger.Info("wrote the stored config to the queue file", "path", r.Path)
	written := new(reading)
	written.Data = text
	return r.skip(ctx, written, source)
}
