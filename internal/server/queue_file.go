package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/heddle-sched/heddle/internal/atomicfile"
	"github.com/heddle-sched/heddle/internal/queuefile/reload"
	"github.com/heddle-sched/heddle/internal/server/store"
)

const defaultQueueFile = `# Heddle's queues. The server applies this file whenever it is saved;
# "heddle config check FILE" tries it first.
root:
  policy: capacity      # or fair, or fifo
  queues:
    default: {}         # takes the apps that name no queue
    # prod:
    #   guarantee: 60%  # of the cluster, whenever it has work
    # dev:
    #   max: 50%        # never more than this
`

// lacksQueueFile reports whether the file is the server's to write, and has nothing of anyone's in
// it. A path that someone gave is never written: if it is absent, it is more likely misspelt.
func (s *Server) lacksQueueFile() bool {
	if !s.ownsQueueFile {
		return false
	}
	info, err := os.Lstat(s.options.ConfigPath)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	return info.Mode().IsRegular() && s.queueFileHolds([]byte(defaultQueueFile))
}

func (s *Server) queueFileHolds(text []byte) bool {
	now, err := s.file.Read()
	return err == nil && string(now.Data) == string(text)
}

// writeQueueFile writes the stored config, if there is one, so that an edit starts from the
// cluster's queues and does not replace them.
func (s *Server) writeQueueFile(ctx context.Context, records store.Reader) error {
	text, err := reload.TextInForce(ctx, records)
	if err != nil {
		return err
	}
	message := "wrote the stored config to the queue file"
	if text == nil {
		text, message = []byte(defaultQueueFile), "wrote a default queue file"
	}
	// Someone may have saved the file while the store was read.
	if s.queueFileHolds(text) || !s.lacksQueueFile() {
		return nil
	}
	if err := atomicfile.Write(s.options.ConfigPath, text, 0o644); err != nil {
		return fmt.Errorf("write the queue file: %w", err)
	}
	s.options.Logger.Info(message, "path", s.options.ConfigPath)
	return nil
}

// rewriteQueueFile keeps the file's mode. A link is left alone, since what it leads to is not the server's.
func (s *Server) rewriteQueueFile(text []byte) error {
	info, err := os.Lstat(s.options.ConfigPath)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return errors.New("it is a link: name it with --config")
	}
	return atomicfile.Write(s.options.ConfigPath, text, info.Mode().Perm())
}
