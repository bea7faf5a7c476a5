package store

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/heddle-sched/heddle/internal/atomicfile"
)

// A backup is a line of this heading and the format, then one entry that puts every row but the
// journal's and the mark, in order, and then the SHA-256 of both.
const backupHeading = "heddle-backup "

// A Backup is a whole state, in memory and checked.
type Backup struct {
	rows []Change
}

// A Summary counts what a state holds.
type Summary struct {
	Records   int
	WriteOnce int
	// SetAside names what was set aside, each after the time when it was.
	SetAside []string
	// Bytes is the size of the values.
	Bytes int
}

// Backup reads the state as it is at one moment. It needs no leadership, and does not hold up the
// leader. A damaged state gives a *DamagedError.
func (s *Store) Backup(ctx context.Context) (*Backup, error) {
	m, err := readImage(ctx, s.backend)
	if err == nil && m.restoring {
		err = errHalfRestored
	}
	if err == nil {
		err = m.damaged()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s, err)
	}
	// The spaces of the kept rows sort before that of the records.
	rows := slices.Grow(m.kept, len(m.records))
	for key, value := range m.under("") {
		rows = append(rows, Change{recordSpace + key, value})
	}
	return &Backup{rows}, nil
}

// Check reads and verifies everything. It needs no leadership.
func (s *Store) Check(ctx context.Context) (*Backup, error) {
	backup, err := s.Backup(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.backend.verify(); err != nil {
		return nil, fmt.Errorf("%s: %w", s, err)
	}
	return backup, nil
}

// Summary counts what the backup holds.
func (b *Backup) Summary() Summary {
	var sum Summary
	for _, row := range b.rows {
		sum.Bytes += len(row.Value)
		if name, aside := strings.CutPrefix(string(row.Key), asideSpace); aside {
			sum.SetAside = append(sum.SetAside, name)
		} else if strings.HasPrefix(string(row.Key), onceSpace) {
			sum.WriteOnce++
		} else {
			sum.Records++
		}
	}
	return sum
}

// Load is Term.Load for a backup.
func (b *Backup) Load(_ context.Context, prefix Key, each func(Key, []byte) error) error {
	for _, row := range b.rows {
		if key, ok := strings.CutPrefix(string(row.Key), recordSpace); ok && strings.HasPrefix(key, string(prefix)) {
			if err := each(Key(key), row.Value); err != nil {
				return err
			}
		}
	}
	return nil
}

// Encode writes the backup in the form that ReadBackup reads.
func (b *Backup) Encode(w io.Writer) error {
	digest := sha256.New()
	out := bufio.NewWriterSize(io.MultiWriter(w, digest), 256<<10)
	// The writer keeps its first error for Flush.
	_, _ = out.WriteString(backupHeading + currentFormat + "\n")
	for _, row := range b.rows {
		_, _ = out.Write(entry(out.AvailableBuffer()).append(row.Key, row.Value))
	}
	if err := out.Flush(); err != nil {
		return err
	}
	_, err := w.Write(digest.Sum(nil))
	return err
}

// WriteFile leaves a whole backup at the path, which only its owner can read, or what was there
// before. It replaces no file but a backup.
func (b *Backup) WriteFile(path string) error {
	if err := checkReplaceable(path); err != nil {
		return err
	}
	draft, err := atomicfile.New(path, 0o600)
	if err != nil {
		return err
	}
	defer draft.Discard()
	if err := b.Encode(draft); err != nil {
		return err
	}
	return draft.Commit()
}

func checkReplaceable(path string) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, int64(len(backupHeading))))
	if err == nil && !strings.HasPrefix(backupHeading, string(start)) {
		return fmt.Errorf("%s exists and is not a backup, so it is left as it is", path)
	}
	return err
}

// ReadBackup reads a backup to its end, and refuses one that is cut short or damaged.
func ReadBackup(r io.Reader) (*Backup, error) {
	in := bufio.NewReader(r)
	start, err := in.Peek(len(backupHeading) + 12)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	heading, _, _ := strings.Cut(string(start), "\n")
	format, ok := strings.CutPrefix(heading, backupHeading)
	if !ok {
		return nil, errors.New("this is not a backup made by 'heddle state backup'")
	}
	if err := checkFormat(format); err != nil {
		return nil, err
	}
	data, err := io.ReadAll(in)
	if err != nil {
		return nil, err
	}
	end := max(len(data)-sha256.Size, 0)
	if digest := sha256.Sum256(data[:end]); end <= len(heading) || !bytes.Equal(digest[:], data[end:]) {
		return nil, errors.New("the backup is cut short or damaged: its checksum does not match")
	}
	b := &Backup{}
	if err := entry(data[len(heading)+1 : end]).each(func(row, value []byte) { b.rows = append(b.rows, Change{Key(row), value}) }); err != nil {
		return nil, fmt.Errorf("the backup is malformed: %w", err)
	}
	for i, row := range b.rows {
		space, key, _ := strings.Cut(string(row.Key), "/")
		known := slices.Contains([]string{recordSpace, onceSpace}, space+"/") && Key(key).check() == nil ||
			space+"/" == asideSpace && !strings.Contains(key, "\x00")
		if !known || row.Value == nil || i > 0 && row.Key <= b.rows[i-1].Key {
			return nil, fmt.Errorf("the backup is malformed at %.80q", row.Key)
		}
	}
	return b, nil
}

// Restore replaces the state with the backup's. It refuses with ErrInUse if there is a leader, and
// with ErrNotEmpty if there is state, unless forced. If it stops half way, the store refuses all but
// another restore.
func (s *Store) Restore(ctx context.Context, backup *Backup, force bool) error {
	return s.exclusively(ctx, func(w writer, m *image) error {
		empty := len(m.records)+len(m.journal)+len(m.kept)+len(m.damage) == 0
		if !empty && !m.restoring && !force {
			return ErrNotEmpty
		}
		if err := w.rebuild(ctx); err != nil {
			return err
		}
		l := s.backend.limits()
		ops := []op{
			{row: restoringRow, value: seal(restoringRow, nil)},
			span{"\x00", formatRow}.delete(),
			span{formatRow + "\x00", restoringRow}.delete(),
			span{restoringRow + "\x00", strings.Repeat("\xff", 16)}.delete(),
		}
		// A transaction may not put what it deletes.
		if err := l.inBatches(ctx, w.write, ops); err != nil {
			return err
		}
		ops = nil
		for _, row := range backup.rows {
			ops = l.appendPut(ops, string(row.Key), seal(string(row.Key), row.Value))
		}
		if err := l.inBatches(ctx, w.write, ops); err != nil {
			return err
		}
		// Until the last write, the directory is refused as half restored.
		if local, ok := s.backend.(*boltBackend); ok {
			if err := unmark(local.dir); err != nil {
				return err
			}
		}
		return w.write(ctx, []op{mark{records: uint64(backup.Summary().Records)}.put(), {row: restoringRow}})
	})
}
