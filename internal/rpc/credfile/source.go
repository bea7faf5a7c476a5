package credfile

import (
	"io/fs"
	"os"
	"sync"
)

// Source is a credential file that may be renewed while a process uses it.
type Source struct {
	path string

	mu   sync.Mutex
	file *File
	seen fs.FileInfo
}

// Fixed returns a source that never changes.
func Fixed(file *File) *Source { return &Source{file: file} }

// Open reads a file, and follows it from then on.
func Open(path string) (*Source, error) {
	seen, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	file, err := Load(path)
	if err != nil {
		return nil, err
	}
	if !seen.Mode().IsRegular() { // A pipe can be read only once.
		return Fixed(file), nil
	}
	return &Source{path: path, file: file, seen: seen}, nil
}

// Current returns the latest good content. It passes over a file with another CA, whose token
// must not go to servers that the first CA vouched for.
func (s *Source) Current() *File {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.path == "" {
		return s.file
	}
	if now, err := os.Stat(s.path); err == nil && Changed(s.seen, now) {
		if file, err := Load(s.path); err == nil && file.CA == s.file.CA {
			s.file, s.seen = file, now
		}
	}
	return s.file
}

// Changed reports whether a file was replaced or rewritten between two looks.
func Changed(before, now fs.FileInfo) bool {
	return !os.SameFile(before, now) || !before.ModTime().Equal(now.ModTime()) || before.Size() != now.Size()
}
